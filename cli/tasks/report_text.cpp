#include "cli/tasks/report_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/inspect/output.hpp"
#include "cli/tasks/render.hpp"
#include "replay/text/text_layout.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/values/call_record.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail::tasks {
namespace {

std::string indented(std::string_view lines) {
  std::string text;
  for (std::size_t start = 0; start < lines.size();) {
    const std::size_t end = std::min(lines.find('\n', start), lines.size());
    text += fmt::format("  {}\n", lines.substr(start, end - start));
    start = end + 1;
  }
  return text;
}

/// What a step or a child was given is shown without its digests.
std::string shown_payload(const Entry& entry) {
  if (entry.kind != EntryKind::step && entry.kind != EntryKind::spawn) return entry.payload;
  const CallRecord call = CallRecord::from_json(entry.payload);
  std::vector<std::string> parts;
  if (!call.id.empty()) parts.push_back(json_string(call.id));
  if (!call.arguments.empty()) parts.push_back(call.arguments);
  for (const NamedDigest& capture : call.captures) {
    parts.push_back((&capture == call.captures.data() ? "captures " : "") + capture.name);
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

class ReportText {
 public:
  ReportText(const query::TaskReport& report, bool full)
      : report_(report), task_(report.task), full_(full) {}

  std::string take() && {
    add_record();
    add_values();
    if (!report_.is_defined && !has_ended(task_.status)) {
      text_ += fmt::format("\nNo worker has ever defined {}, so nothing runs it yet.\n",
                           titled("the name", task_.name));
    }
    add_open_commands("Waiting for", false);
    add_open_commands("Also waiting for, unless it lost a race", true);
    add_published();
    add_inbox();
    add_history();
    if (report_.snapshot) add_snapshot(*report_.snapshot);
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::string excerpt(std::string_view text, std::size_t most) const {
    if (full_ || text.size() <= most) return printable(text);
    while (most > 0 && (text[most] & 0xC0) == 0x80) --most;
    return fmt::format("{}... ({} bytes)", printable(text.substr(0, most)), grouped(text.size()));
  }

  void add_fact(std::string_view name, std::string_view value) {
    if (!value.empty()) text_ += fmt::format("{:<12}{}\n", name, value);
  }

  void add_time(std::string_view name, std::optional<TimePoint> time) {
    if (time) add_fact(name, time_text(*time));
  }

  void add_list(std::string_view title, const std::vector<std::string>& lines) {
    if (lines.empty()) return;
    const std::size_t shown = full_ ? lines.size() : std::min<std::size_t>(lines.size(), 20);
    text_ += fmt::format("\n{}\n", title);
    for (std::size_t i = 0; i < shown; ++i) text_ += fmt::format("  {}\n", lines[i]);
    if (shown < lines.size())
      text_ += fmt::format("  ... {} more\n", grouped(lines.size() - shown));
  }

  void add_record() {
    const SubmitOptions& options = task_.options;
    const bool is_cancelling = task_.cancel_requested && !has_ended(task_.status);
    add_fact("Task", printable(task_.id));
    add_fact("Name", printable(task_.name));
    add_fact("Status", fmt::format("{}{}", to_string(task_.status),
                                   is_cancelling ? ", asked to cancel" : ""));
    add_fact("Queue", printable(options.queue));
    add_fact("Key", printable(options.queue_key));
    if (options.priority != 0) add_fact("Priority", std::to_string(options.priority));
    add_fact("Parent", printable(task_.parent));
    add_fact("Owner", printable(task_.owner));
    add_fact("Build", printable(task_.build_id));
    if (task_.run != 1) add_fact("Run", grouped(task_.run));
    if (task_.crashes != 0) add_fact("Crashes", grouped(task_.crashes));
    add_time("Submitted", task_.submitted_at);
    add_time("Start at", options.start_at);
    add_time("Deadline", options.deadline);
    if (task_.status == TaskStatus::running) add_time("Wakes", task_.wake_at);
    add_time("Ended", task_.ended_at);
  }

  void add_values() {
    add_fact("Input", excerpt(report_.input, 400));
    if (task_.status == TaskStatus::succeeded) {
      add_fact("Result", excerpt(report_.result, 400));
    } else if (task_.status == TaskStatus::pending && !report_.result.empty()) {
      add_fact("Deferred", excerpt(Failure::from_json(report_.result).message, 2000));
    } else if (!report_.result.empty()) {
      const Failure failure = Failure::from_json(report_.result);
      const std::string_view message = failure.message;
      constexpr std::size_t most_lines = 40;
      std::size_t start = 0;
      for (std::size_t line = 1; start < message.size(); ++line) {
        const std::size_t end = full_ || line < most_lines
                                    ? std::min(message.find('\n', start), message.size())
                                    : message.size();
        add_fact(line == 1 ? "Failure" : "", excerpt(message.substr(start, end - start), 2000));
        start = end + 1;
      }
      add_fact("Exception", printable(failure.type));
    }
  }

  [[nodiscard]] std::string describe(const query::OpenCommand& command) const {
    if (command.due) return "timer, due " + time_text(*command.due);
    const std::string since = ", since " + time_text(command.since);
    if (command.kind == EntryKind::receive) return titled("signal", command.name) + since;
    const std::string given =
        command.arguments.empty() ? "" : " with " + excerpt(command.arguments, 80);
    if (command.kind == EntryKind::spawn) {
      return titled("child", command.child_id) + titled(" named", command.name) + given + since;
    }
    const std::string step =
        fmt::format("{}{}, attempt {}", titled("step", command.name), given, command.attempt());
    if (!command.failure) return step + since;
    const Failure& failure = *command.failure;
    return fmt::format("{}{}; the last failed: {}", step,
                       failure.retry_at ? " from " + time_text(*failure.retry_at) : "",
                       excerpt(failure.message, 200));
  }

  void add_open_commands(std::string_view title, bool may_have_lost) {
    std::vector<std::string> lines;
    for (const query::OpenCommand& command : report_.open_commands) {
      if (command.may_have_lost != may_have_lost) continue;
      lines.push_back(fmt::format("#{} {}", command.sequence, describe(command)));
    }
    add_list(title, lines);
  }

  void add_published() {
    std::vector<std::string> lines;
    lines.reserve(report_.published.size());
    for (const auto& [name, value] : report_.published) {
      lines.push_back(printable(name) + " = " + excerpt(value, 200));
    }
    add_list("Published", lines);
  }

  void add_inbox() {
    std::vector<std::string> signals;
    std::vector<std::string> outcomes;
    for (const Message& message : report_.inbox) {
      const std::string rest =
          fmt::format(", sent {}: {}", time_text(message.sent_at), excerpt(message.payload, 200));
      if (message.kind == Message::Kind::signal) {
        signals.push_back(printable(message.name) + rest);
      } else {
        const bool succeeded = message.kind == Message::Kind::child_succeeded;
        outcomes.push_back(
            fmt::format("#{} {}{}", message.sequence, succeeded ? "succeeded" : "failed", rest));
      }
    }
    add_list("Pending signals", signals);
    add_list("Pending outcomes of children", outcomes);
  }

  void add_history() {
    const std::vector<Entry>& entries = report_.history;
    if (task_.entries == 0) return;
    if (entries.empty()) {
      text_ += fmt::format("\nThe history has entries 0 to {}.\n", task_.entries - 1);
      return;
    }
    text_ += "\nHistory";
    if (entries.size() != task_.entries) {
      text_ += fmt::format(", entries {} to {} of {}; --from and --entries show others",
                           entries.front().position, entries.back().position, task_.entries);
    }
    std::vector<Row> rows;
    rows.reserve(entries.size());
    for (const Entry& entry : entries) {
      rows.push_back({std::to_string(entry.position), time_text(entry.at),
                      entry.sequence == 0 ? "" : fmt::format("#{}", entry.sequence),
                      std::string{to_string(entry.kind)}, excerpt(entry.name, 40),
                      excerpt(shown_payload(entry), 80)});
    }
    text_ += '\n' + indented(lay_out({{"entry", Align::right},
                                      {"time", Align::left},
                                      {"command", Align::left},
                                      {"kind", Align::left},
                                      {"name", Align::left},
                                      {"payload", Align::left}},
                                     std::move(rows)));
  }

  void add_snapshot(const query::SnapshotPart& snapshot) {
    text_ += fmt::format("\nSnapshot of {} bytes, by build {}\n", grouped(snapshot.bytes),
                         printable(snapshot.build_id));
    if (snapshot.position < task_.entries) {
      text_ += fmt::format(
          "  It is behind the journal: it was taken after {} of its {} entries, and the task has "
          "gone on since.\n",
          snapshot.position, task_.entries);
    }
    if (!snapshot.damage.empty()) {
      text_ += fmt::format("  It cannot be read: {}\n", printable(snapshot.damage));
    }
    text_ += inspect::as_text(snapshot.frames);
  }

  const query::TaskReport& report_;
  const TaskRecord& task_;
  bool full_;
  std::string text_;
};

}  // namespace

std::string report_text(const query::TaskReport& report, bool full) {
  return ReportText{report, full}.take();
}

}  // namespace perdure::detail::tasks
