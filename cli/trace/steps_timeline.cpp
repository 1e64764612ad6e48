#include <fmt/core.h>

#include <utility>

#include "cli/common/human_time.hpp"
#include "cli/common/output.hpp"
#include "cli/common/progress.hpp"
#include "cli/trace/output.hpp"
#include "cli/trace/tools.hpp"
#include "replay/analysis/activities.hpp"
#include "replay/analysis/survey.hpp"
#include "replay/text/buffered_text.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {
namespace {

std::string with_cause(const std::string& text, std::string_view cause) {
  return cause.empty() ? text : fmt::format("{}: {}", text, cause);
}

std::string attempt_in_words(const Activity& step) {
  std::string outcome{step.outcome};
  if (step.end_lost)
    outcome = fmt::format("started at {}, lost its end in a gap", format_time(step.end_ns, 6));
  if (step.failed) outcome = step.timed_out ? "timed out" : "failed";
  if (step.outcome == "will_retry") outcome += ", will retry";
  return with_cause(fmt::format("step {}, attempt {}, {}", step.name, step.attempt, outcome),
                    step.error);
}

std::string recovery_in_words(const replay::Event& event) {
  const auto text = [&](std::string_view name) { return TextField{event.type(), name}(event); };
  const std::uint64_t entries = NumberField{event.type(), "entries"}(event);
  if (text("route") == "start") return "started";
  return with_cause(fmt::format("recovered from {} {}",
                                text("route") == "snapshot" ? "a snapshot and" : "the start, with",
                                counted(entries, "journal entry", "journal entries")),
                    text("reason"));
}

std::string in_words(const Activity& activity) {
  if (activity.is_step()) return attempt_in_words(activity);
  const replay::Event& event = *activity.event;
  const auto number = [&](std::string_view name) { return NumberField{event.type(), name}(event); };
  const std::string_view kind = activity.type.substr(activity.type.find(':') + 1);
  if (kind == "submitted") return fmt::format("submitted as {}", activity.name);
  if (kind == "recovered") return recovery_in_words(event);
  if (kind == "ended") return fmt::format("ended: {}", activity.outcome);
  if (kind == "signal")
    return fmt::format("signal {} {}", activity.name, number("received") ? "received" : "sent");
  if (kind == "timer") {
    const auto due_ns = std::max<std::int64_t>(static_cast<std::int64_t>(number("due_ns")), 0);
    return number("fired") ? "timer fired" : "timer set for " + format_time(due_ns, 3);
  }
  if (activity.failed) return fmt::format("{} failed", kind);
  const std::uint64_t bytes = number("bytes");
  return bytes == 0 ? std::string{kind} : fmt::format("{}, {} bytes", kind, grouped(bytes));
}

/// Writes each entry as it comes, so that a task of any length takes no memory.
class Timeline : public ActivitySink {
 public:
  Timeline(const Survey& survey, bool json, BufferedText& out)
      : survey_(survey), json_(json), out_(out), has_task_(survey.processes.size()) {}

  void add(const Activity& activity) override {
    if (activity.end_lost) {
      // Its line stays in time order, and it does not show that the process still held the task.
      Activity at_end = activity;
      at_end.end_ns = end_of(*activity.trace);
      return write(at_end, in_words(activity));
    }
    if (activity.type == "task:recovered" || activity.is_step())
      has_task_[activity.trace->index] = true;
    if (activity.type == "task:ended") has_task_[activity.trace->index] = false;
    // The recovery that follows tells of one that worked.
    if (activity.type != "coroutine:resume" || activity.failed) write(activity, in_words(activity));
  }

  void end_trace(const replay::Trace& trace) override {
    if (!has_task_[trace.index]) return;
    const bool closed = survey_.processes[trace.index].closed;
    write({.type = closed ? "trace_closed" : "trace_cut_off",
           .trace = &trace,
           .end_ns = end_of(trace)},
          closed ? "-- the process closed its trace"
                 : "-- the trace stops here: the process was killed, or is still running");
  }

  void write_row(std::string_view time, std::string_view pid, std::string_view generation,
                 std::string_view took, std::string_view what) {
    out_.print("{:<27}  {:>7}  {:>3}  {:>9}  {}\n", time, pid, generation, took, printable(what));
  }

 private:
  void write(const Activity& activity, const std::string& words) {
    const std::uint64_t pid = survey_.processes[activity.trace->index].pid;
    const auto& [cookie, generation] = activity.owner;
    if (!json_) {
      const bool is_cut = activity.is_step() && activity.is_unfinished();
      write_row(format_time(activity.end_ns, 6), std::to_string(pid),
                generation == 0 ? "" : std::to_string(generation),
                activity.duration_ns
                    ? (is_cut ? ">" : "") + rounded_time(static_cast<double>(*activity.duration_ns))
                    : "",
                words);
      return;
    }
    TraceJson entry;
    entry["timestamp_ns"] = activity.end_ns;
    entry["duration_ns"] = activity.duration_ns ? TraceJson(*activity.duration_ns) : TraceJson();
    entry["trace"] = activity.trace->index;
    entry["pid"] = pid;
    entry["generation"] = generation;
    entry["event_name"] = activity.type;
    entry["name"] = activity.name;
    entry["outcome"] = activity.outcome;
    entry["text"] = words;
    entry["fields"] = activity.event ? field_json(activity.event->fields()) : TraceJson();
    out_.print("{}\n{}", std::exchange(separator_, ","), ascii_json(entry));
  }

  const Survey& survey_;
  bool json_;
  BufferedText& out_;
  /// By trace: whether its process has taken the task up, and not ended it.
  std::vector<bool> has_task_;
  std::string_view separator_;
};

}  // namespace

void TraceStepsCommand::show_timeline() const {
  ProgressLine progress{"Reading"};
  const replay::TraceSet traces{selection.folder, progress.callback()};
  replay::ReadOptions options = selection.read_options(traces, progress.callback());
  options.types = types_starting_with(traces, {"task:", "coroutine:snapshot", "coroutine:resume"});
  const Survey survey = survey_of(traces, progress.callback());

  BufferedText out{[&](std::string_view text) {
    progress.clear();
    print(text);
  }};
  Timeline timeline{survey, json, out};
  if (json) {
    out.print(R"({{"format_version":{},"task":{},"timeline":[)", json_version,
              ascii_json(TraceJson(selection.task.value_or(""))));
  } else {
    timeline.write_row("Time", "Process", "Gen", "Took", "What");
  }
  const Flaws flaws = read_activities(traces, std::move(options), timeline);
  if (json) {
    const TraceJson rest = flaws_json(traces, flaws);
    out.print("\n],\"losses\":{},\"damage\":{}}}\n", ascii_json(rest["losses"]),
              ascii_json(rest["damage"]));
  } else {
    out.print("{}", warning_lines(warnings_about(traces, flaws)));
  }
  out.flush();
  if (flaws.damage) throw Error{*flaws.damage};
}

}  // namespace perdure::detail
