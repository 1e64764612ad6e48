#include "cli/trace/arguments.hpp"

#include "cli/trace/command.hpp"
#include "cli/trace/tools.hpp"

namespace perdure::detail {
namespace {

/// The form of the option `name` that takes Unix time.
void add_unix_ns(CLI::App& app, const std::string& name, std::optional<TraceTime>& time) {
  const auto convert = [&time, name](const std::string& text) {
    time = TraceTime{TraceTime::Base::epoch, number_from<std::uint64_t>(name + "-ns", text)};
  };
  add_text(app, name + "-ns", "N", "The same, in nanoseconds since 1970", convert)->excludes(name);
}

void add_trace_selection(CLI::App& app, TraceSelection& selection) {
  app.add_option("DIR", selection.folder, "A trace, or a folder of traces")
      ->type_name("")
      ->required();
  add_value(app, "--from", "TIME", selection.from, TraceTime::parse,
            "Only from then on: an ISO 8601 time, 90s after the start, or -5m before the end");
  add_unix_ns(app, "--from", selection.from);
  add_value(app, "--to", "TIME", selection.to, TraceTime::parse,
            "Only before an ISO 8601 time, 90s after the start, or -5m before the end");
  add_unix_ns(app, "--to", selection.to);
  app.add_option("--event", selection.events, "Only these types, such as task:step or 'task:*'")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_text(app, "--task", "ID", "Only this task's events, with its coroutine's and its allocations",
           [&selection](const std::string& id) { selection.task = id; });
}

template <class Parsed>
Subcommand<Parsed> add_trace_command(CLI::App& trace, const std::string& name,
                                     const std::string& help,
                                     const std::vector<std::string>& examples) {
  const auto added = add_subcommand<Parsed>(trace, name, help, examples);
  add_trace_selection(added.app, added.command.selection);
  return added;
}

void add_trace_info(CLI::App& trace) {
  auto [app, command] = add_trace_command<TraceInfoCommand>(
      trace, "info", "Show the traces, their event types and their losses",
      {"traces", "traces --from -5m --json"});
  app.add_flag("--json", command.json, "Print JSON instead of text");
}

void add_trace_print(CLI::App& trace) {
  auto [app, command] = add_trace_command<TracePrintCommand>(
      trace, "print", "Print the events in time order",
      {"traces --task order-17", "traces --from 2026-03-01T09:30Z --to 2026-03-01T09:31Z",
       "traces --from -10s --event 'task:*' --json"});
  app.add_flag("--json", command.json, "Print each event as a line of JSON");
}

void add_trace_steps(CLI::App& trace) {
  auto [app, command] = add_trace_command<TraceStepsCommand>(
      trace, "steps", "Show each step's attempts, failures and latencies, or one task's timeline",
      {"traces --from -5m", "traces --task order-17"});
  app.remove_option(app.get_option("--event"));
  auto* task = app.get_option("--task")->description("Show this task's timeline across restarts");
  add_number(app, "--top", command.top, "The most names to show; by default 30, or all in JSON")
      ->excludes(task);
  app.add_flag("--json", command.json, "Print JSON instead of text");
}

void add_trace_allocs(CLI::App& trace) {
  auto [app, command] = add_trace_command<TraceAllocsCommand>(
      trace, "allocs", "Show who held memory, and leaks and bad frees",
      {"traces --executable ./service", "traces --to 2026-03-01T09:30Z --top 3"});
  // What is live follows from every span before.
  for (const char* name : {"--event", "--from", "--from-ns"})
    app.remove_option(app.get_option(name));
  add_text(app, "--executable", "FILE", "The traced program, for source lines",
           [&executable = command.executable](const std::string& file) { executable = file; });
  add_number(app, "--top", command.top,
             "Rows by peak, and by live bytes; by default 10, or all in JSON");
  app.add_flag("--json", command.json, "Print JSON instead of text");
}

void add_trace_export(CLI::App& trace) {
  auto [app, command] = add_trace_command<TraceExportCommand>(
      trace, "export", "Write JSON for Perfetto, with a track for each task",
      {"traces -o trace.json", "traces --from -1m --task order-17 | gzip > order.json.gz"});
  app.add_option("-o,--output", command.output, "Where to write; by default standard output")
      ->type_name("FILE");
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
