#include "cli/inspect/arguments.hpp"

#include <memory>

#include "cli/inspect/command.hpp"

namespace perdure::detail {

void add_inspect(CLI::App& parent) {
  auto& app = *parent.add_subcommand("inspect", "Show a snapshot's frames, variables and memory");
  app.footer(
      "Examples:\n"
      "  perdure inspect job.snapshot\n"
      "  perdure inspect job.snapshot --print 'index[\"word\"].count'\n"
      "  perdure inspect job.snapshot --print rows --elements 1000 --json");
  const auto command = std::make_shared<InspectCommand>();
  app.add_option("FILE", command->file, "A snapshot, or a state from the Go writer")
      ->type_name("")
      ->required();
  app.add_option("--print", command->path,
                 "Show only this variable, or a part such as rows[3].name")
      ->type_name("PATH");
  add_number(app, "--frame", command->frame, "Show only this frame, or look for PATH only in it");
  app.add_flag("--json", command->json, "Print JSON instead of text");

  app.option_defaults()->group("Seeing more");
  add_number(app, "--elements", command->elements, "Of each container or table; by default 16");
  add_number(app, "--characters", command->characters, "Of each string; by default 200");
  add_number(app, "--depth", command->depth, "Levels of objects and containers; by default 5");
  add_number(app, "--frames", command->frames, "Of the backtrace; by default 40");
  app.add_flag("--unfold", command->unfold, "Show library frames and every round of a recursion");
  app.callback([command] { command->run(); });
}

}  // namespace perdure::detail
