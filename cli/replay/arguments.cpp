#include "cli/replay/arguments.hpp"

#include <locale>
#include <map>
#include <memory>

#include "cli/common/human_time.hpp"
#include "cli/replay/command.hpp"

namespace perdure::detail {
namespace {

template <class Value, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
  return app.add_option_function<std::string>(name, choose, help)
      ->type_name("WORD")
      ->check(CLI::IsMember{choices});
}

std::string normalize_sha256(std::string& text) {
  for (char& letter : text) letter = std::tolower(letter, std::locale::classic());
  const bool valid = text.size() == 64 && text.find_first_not_of("0123456789abcdef") == text.npos;
  return valid ? "" : "expected a SHA-256 of 64 hex digits, not '" + text + "'";
}

void add_replay_input(CLI::App& app, ReplayOptions& options) {
  app.add_option("INPUT", options.input, "A trace, a folder of traces, or a file of events")
      ->type_name("")
      ->required();
  add_choice<EventFormat>(app, "--format", options.format,
                          {{"compact", EventFormat::compact}, {"events48", EventFormat::events48}},
                          "A file's records; needed unless its name has one of these words");

  app.option_defaults()->group("Grid (what is left out is chosen to cover the input)");
  add_number(app, "--entities", options.grid.n_entities, "Keep the entities with ids below N");
  add_number(app, "--windows", options.grid.n_windows, "Keep the first N windows");
  auto* window = add_value(app, "--window", "DURATION", options.grid.window_size_ns, parse_duration,
                           "The length of a window, such as 250ms or 1h30m");
  add_number(app, "--window-ns", options.grid.window_size_ns, "The same, in nanoseconds")
      ->excludes(window);

  app.option_defaults()->group("Traces");
  auto& [event, entity, latency_us, error, origin_ns] = options.projection;
  auto* origin = add_value(app, "--origin", "TIME", origin_ns, parse_time,
                           "When window 0 starts, in ISO 8601; by default at the first event");
  add_number(app, "--origin-ns", origin_ns, "The same, in nanoseconds since 1970")
      ->excludes(origin);
  app.add_option("--event", event,
                 "The event type, such as allocation:span; by default steps and run slices")
      ->type_name("NAME");
  app.add_option("--entity", entity, "The field whose values are the entities")->type_name("FIELD");
  app.add_option("--latency-us", latency_us, "The field with the latency")->type_name("FIELD");
  app.add_option("--error", error, "The field that is not 0 for an error")->type_name("FIELD");
}

}  // namespace

void add_replay(CLI::App& parent) {
  auto& app =
      *parent.add_subcommand("replay", "Count events, errors and latency by entity and window");
  app.footer(
      "Examples:\n"
      "  perdure replay traces\n"
      "  perdure replay traces --window 1s --html report.html\n"
      "  perdure replay traces --event allocation:span --window 10ms --csv spans.csv\n"
      "  perdure replay day.bin --format compact --entities 16 --windows 128 --json");
  const auto command = std::make_shared<ReplayCommand>();
  auto& options = command->options;
  add_replay_input(app, options);

  app.option_defaults()->group("Run and output");
  auto* expect_hash = app.add_option("--expect-hash", options.expected_hash,
                                     "Fail unless the compact events have this SHA-256")
                          ->type_name("HEX")
                          ->transform(CLI::Validator{normalize_sha256, ""});
  app.add_flag_callback(
         "--no-hash", [&options] { options.hash = false; },
         "Skip the hashes, which take most of the time")
      ->excludes(expect_hash);
  add_choice<Backend>(
      app, "--backend", options.backend,
      {{"auto", Backend::automatic}, {"cpu", Backend::cpu}, {"cuda", Backend::cuda}},
      "Where the kernel runs; by default auto");
  const auto* csv =
      app.add_option("--csv", command->csv,
                     "Also write every cell to FILE; - prints them instead of the table")
          ->type_name("FILE");
  app.add_option("--html", command->html, "Also write a page with a heat map to FILE")
      ->type_name("FILE")
      ->check([](const std::string& name) {
        return name.empty() || name == "-" ? "expected the name of a file" : "";
      });
  app.add_flag("--json", command->json, "Print the totals as JSON instead of the table");

  app.callback([command, csv] {
    if (csv->count() > 0 && command->csv.empty())
      throw CLI::ValidationError{"--csv", "the file name is empty"};
    if (command->json && command->csv_is_stdout()) throw CLI::ExcludesError{"--json", "--csv -"};
    command->run();
  });
}

}  // namespace perdure::detail
