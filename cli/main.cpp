// Parses the command line and runs one command.

#include <CLI/CLI.hpp>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <locale>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/arguments.hpp"
#include "cli/human_time.hpp"
#include "cli/inspect_command.hpp"
#include "cli/replay_command.hpp"
#include "cli/trace_command.hpp"
#include "cli/trace_tools.hpp"
#include "schema/base/printable.hpp"

namespace {

using namespace perdure;
using namespace perdure::detail;

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

/// What `parse` refuses with an `Error` is wrong usage.
template <class Value>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, std::optional<Value>& value,
                        Value (*parse)(std::string_view), const std::string& help) {
  const auto convert = [&value, name, parse](const std::string& text) {
    try {
      value = parse(text);
    } catch (const Error& error) {
      throw CLI::ValidationError{name, error.what()};
    }
  };
  return app.add_option_function<std::string>(name, convert, help);
}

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
  auto* window = add_parsed(app, "--window", options.grid.window_size_ns, parse_duration,
                            "The length of a window, such as 250ms or 1h30m")
                     ->type_name("DURATION");
  add_number(app, "--window-ns", options.grid.window_size_ns, "The same, in nanoseconds")
      ->excludes(window);

  app.option_defaults()->group("Traces");
  auto& [event, entity, latency_us, error, origin_ns] = options.projection;
  auto* origin = add_parsed(app, "--origin", origin_ns, parse_time,
                            "When window 0 starts, in ISO 8601; by default at the first event")
                     ->type_name("TIME");
  add_number(app, "--origin-ns", origin_ns, "The same, in nanoseconds since 1970")
      ->excludes(origin);
  app.add_option("--event", event,
                 "The event type, such as allocation:span; by default steps and run slices")
      ->type_name("NAME");
  app.add_option("--entity", entity, "The field whose values are the entities")->type_name("FIELD");
  app.add_option("--latency-us", latency_us, "The field with the latency")->type_name("FIELD");
  app.add_option("--error", error, "The field that is not 0 for an error")->type_name("FIELD");
}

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

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Looks at the snapshots, tasks and traces of perdure programs.", "perdure"};
  app.set_version_flag("--version", "perdure " PERDURE_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Examples:\n"
      "  perdure tasks show --store orders.db order-17\n"
      "  perdure inspect job.snapshot\n"
      "  perdure replay --help\n\n"
      "The exit status is 0 for success, 1 for a refused input or a failure, and 2 for wrong "
      "usage.");
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return printable(error.what()) + "\nRun with --help for more information.\n";
  });
  // CLI11 takes milliseconds to set up all the commands, and a replay may be over in a few more.
  if (argc > 1 && std::string_view{argv[1]} == "replay") {
    add_replay(app);
  } else {
    add_inspect(app);
    add_trace(app);
    add_replay(app);
    tasks::add_commands(app);
  }

  // A file size limit then fails the write, which is reported and cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdure: %s\n", printable(error.what()).c_str());
    return exit_failed;
  }
  return 0;
}
