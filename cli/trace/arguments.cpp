#include "cli/trace/arguments.hpp"

#include <memory>

#include "cli/trace/command.hpp"
#include "cli/trace/tools.hpp"

namespace perdure::detail {
namespace {

/// The form of the option `name` that takes Unix time.
void add_unix_ns(CLI::App& app, const std::string& name, std::optional<TraceTime>& time) {
  const auto convert = [&time, name](const std::string& text) {
    time = TraceTime{TraceTime::Base::epoch, number_from<std::uint64_t>(name + "-ns", text)};
  };
  app.add_option_function<std::string>(name + "-ns", convert, "The same, in nanoseconds since 1970")
      ->type_name("N")
      ->excludes(name);
}

void add_trace_selection(CLI::App& app, TraceSelection& selection) {
  app.add_option("DIR", selection.folder, "A trace, or a folder of traces")
      ->type_name("")
      ->required();
  add_parsed(app, "--from", selection.from, TraceTime::parse,
             "Only from then on: an ISO 8601 time, 90s after the start, or -5m before the end")
      ->type_name("TIME");
  add_unix_ns(app, "--from", selection.from);
  add_parsed(app, "--to", selection.to, TraceTime::parse,
             "Only before an ISO 8601 time, 90s after the start, or -5m before the end")
      ->type_name("TIME");
  add_unix_ns(app, "--to", selection.to);
  app.add_option("--event", selection.events, "Only these types, such as task:step or 'task:*'")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->delimiter(',');
  app.add_option_function<std::string>(
         "--task", [&selection](const std::string& id) { selection.task = id; },
         "Only this task's events, with its coroutine's and its allocations")
      ->type_name("ID");
}

void add_trace_info(CLI::App& trace) {
  auto& app = *trace.add_subcommand("info", "Show the traces, their event types and their losses");
  app.footer(
      "Examples:\n"
      "  perdure trace info traces\n"
      "  perdure trace info traces --from -5m --json");
  const auto command = std::make_shared<TraceInfoCommand>();
  add_trace_selection(app, command->selection);
  app.add_flag("--json", command->json, "Print JSON instead of text");
  app.callback([command] { command->run(); });
}

void add_trace_print(CLI::App& trace) {
  auto& app = *trace.add_subcommand("print", "Print the events in time order");
  app.footer(
      "Examples:\n"
      "  perdure trace print traces --task order-17\n"
      "  perdure trace print traces --from 2026-03-01T09:30Z --to 2026-03-01T09:31Z\n"
      "  perdure trace print traces --from -10s --event 'task:*' --json");
  const auto command = std::make_shared<TracePrintCommand>();
  add_trace_selection(app, command->selection);
  app.add_flag("--json", command->json, "Print each event as a line of JSON");
  app.callback([command] { command->run(); });
}

void add_trace_steps(CLI::App& trace) {
  auto& app = *trace.add_subcommand(
      "steps", "Show each step's attempts, failures and latencies, or one task's timeline");
  app.footer(
      "Examples:\n"
      "  perdure trace steps traces --from -5m\n"
      "  perdure trace steps traces --task order-17");
  const auto command = std::make_shared<TraceStepsCommand>();
  add_trace_selection(app, command->selection);
  app.remove_option(app.get_option("--event"));
  auto* task = app.get_option("--task")->description("Show this task's timeline across restarts");
  add_number(app, "--top", command->top, "The most names to show; by default 30, or all in JSON")
      ->excludes(task);
  app.add_flag("--json", command->json, "Print JSON instead of text");
  app.callback([command] { command->run(); });
}

void add_trace_allocs(CLI::App& trace) {
  auto& app = *trace.add_subcommand("allocs", "Show who held memory, and leaks and bad frees");
  app.footer(
      "Examples:\n"
      "  perdure trace allocs traces --executable ./service\n"
      "  perdure trace allocs traces --to 2026-03-01T09:30Z --top 3");
  const auto command = std::make_shared<TraceAllocsCommand>();
  add_trace_selection(app, command->selection);
  // What is live follows from every span before.
  for (const char* name : {"--event", "--from", "--from-ns"})
    app.remove_option(app.get_option(name));
  app.add_option_function<std::string>(
         "--executable", [command](const std::string& file) { command->executable = file; },
         "The traced program, for source lines")
      ->type_name("FILE");
  add_number(app, "--top", command->top,
             "Rows by peak, and by live bytes; by default 10, or all in JSON");
  app.add_flag("--json", command->json, "Print JSON instead of text");
  app.callback([command] { command->run(); });
}

void add_trace_export(CLI::App& trace) {
  auto& app =
      *trace.add_subcommand("export", "Write JSON for Perfetto, with a track for each task");
  app.footer(
      "Examples:\n"
      "  perdure trace export traces -o trace.json\n"
      "  perdure trace export traces --from -1m --task order-17 | gzip > order.json.gz");
  const auto command = std::make_shared<TraceExportCommand>();
  add_trace_selection(app, command->selection);
  app.add_option("-o,--output", command->output, "Where to write; by default standard output")
      ->type_name("FILE");
  app.callback([command] { command->run(); });
}

}  // namespace

void add_trace(CLI::App& parent) {
  auto& trace = *parent.add_subcommand("trace", "Look into a trace, or a folder of traces");
  trace.require_subcommand(1);
  trace.footer(
      "Examples:\n"
      "  perdure trace steps traces\n"
      "  perdure trace allocs --help");
  add_trace_info(trace);
  add_trace_print(trace);
  add_trace_steps(trace);
  add_trace_allocs(trace);
  add_trace_export(trace);
}

}  // namespace perdure::detail
