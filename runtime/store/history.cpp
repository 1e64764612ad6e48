#include "runtime/store/history.hpp"

#include <fcntl.h>

#include <algorithm>
#include <optional>
#include <ostream>

#include "runtime/store/json_members.hpp"
#include "runtime/store/payload.hpp"
#include "schema/base/file.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

constexpr std::string_view history_format = "perdure-history";
constexpr std::uint64_t history_version = 2;
constexpr std::size_t max_history_line_bytes = 2 * max_payload_bytes;

class HistoryWriter {
 public:
  HistoryWriter(std::ostream& out, Connection& store, TaskRecord task)
      : out_(out), store_(store), task_(std::move(task)) {}

  void write() {
    std::string input;
    std::string result;
    read_head(input, result);
    write_line(concat(R"({"format":")", history_format, R"(","version":)", history_version,
                      R"(,"id":)", json_string(task_.id), R"(,"name":)", json_string(task_.name),
                      R"(,"build_id":)", json_string(task_.build_id), R"(,"run":)", task_.run,
                      R"(,"first_sequence":)", task_.first_sequence),
               "input", std::move(input));
    write_entries();
    check_unchanged();
    write_line(concat(R"({"end":true,"entries":)", task_.entries, R"(,"status":")",
                      to_string(task_.status), '"'),
               "result", std::move(result));
    if (!out_.flush()) fail(Errc::io, "writing the history failed");
  }

 private:
  [[nodiscard]] TaskRecord current() const {
    auto task = store_.find(task_.id);
    if (!task || task->key != task_.key) fail(Errc::unknown_task, "the task has been pruned");
    return std::move(*task);
  }

  [[nodiscard]] bool has_same_result(const TaskRecord& later) const {
    return later.status == task_.status && later.generation == task_.generation;
  }

  /// Reads the record, the input and the result as of one moment.
  void read_head(std::string& input, std::string& result) {
    for (int attempts = 0; attempts < 10; ++attempts) {
      task_ = current();
      const bool has_result = has_settled(task_.status);
      input = store_.read_input(task_.key);
      result = has_result ? store_.read_result(task_.key) : "";
      const TaskRecord later = current();
      if (later.run == task_.run && (!has_result || has_same_result(later))) return;
    }
    fail(Errc::invalid_state, "the task keeps changing; pause it, and try again");
  }

  void write_entries() {
    for (std::uint64_t next = 0; next < task_.entries;) {
      std::vector<Entry> page = store_.read_journal(task_.key, next);
      if (page.empty()) gap_at(next);
      for (Entry& entry : page) {
        if (next == task_.entries) break;
        if (entry.position != next) gap_at(next);
        if (is_command(entry.kind) && entry.kind != EntryKind::log) revivable_.reset();
        if (entry.kind == EntryKind::step_failed && !revivable_) revivable_ = next;
        const std::string name = entry.name.empty() ? "" : R"(,"name":)" + json_string(entry.name);
        const std::string start = concat(R"({"position":)", next, R"(,"kind":")",
                                         to_string(entry.kind), R"(","sequence":)", entry.sequence,
                                         R"(,"at_us":)", entry.at.time_since_epoch().count(), name);
        explaining([&] { write_line(start, "payload", std::move(entry.payload)); }, "entry ", next);
        ++next;
      }
    }
  }

  [[noreturn]] void gap_at(std::uint64_t position) const {
    check_unchanged();
    fail(Errc::corrupt, "the store lacks entry ", position, " of ", task_.entries);
  }

  /// A journal only grows, except when its run ends or a retry revives failed steps.
  void check_unchanged() const {
    bool retried = false;
    if (revivable_) {
      const std::vector<Entry> again = store_.read_journal(task_.key, *revivable_);
      retried = again.empty() || again.front().kind != EntryKind::step_failed;
    }
    const TaskRecord later = current();
    if (later.run != task_.run) {
      fail(Errc::invalid_state, "the task continued as new while its history was read; try again");
    }
    if (retried || (task_.status == TaskStatus::failed && !has_same_result(later))) {
      fail(Errc::invalid_state, "the task was retried while its history was read; try again");
    }
  }

  /// Ends the object that `start` opens with the member `name`, unless `json` is empty.
  void write_line(std::string_view start, std::string_view name, std::string json) {
    out_ << start;
    if (!json.empty()) {
      explaining([&] { check_json(json); }, "the stored ", name, " is damaged");
      // In JSON, a line break can only be white space.
      std::ranges::replace_if(
          json, [](char c) { return c == '\n' || c == '\r'; }, ' ');
      out_ << ",\"" << name << "\":" << json;
    }
    if (!(out_ << "}\n")) fail(Errc::io, "writing the history failed");
  }

  std::ostream& out_;
  Connection& store_;
  TaskRecord task_;
  /// The first entry written that a retry would change.
  std::optional<std::uint64_t> revivable_;
};

/// The lines of a file that are not blank.
class HistoryLines {
 public:
  explicit HistoryLines(const std::filesystem::path& path) : file_(path, O_RDONLY) {
    refill();
    if (unread_.starts_with("\xEF\xBB\xBF")) unread_.remove_prefix(3);
  }

  /// Empty at the end. Valid until the next call.
  std::string_view next() {
    do {
      line_.clear();
      if (unread_.empty() && !refill()) break;
      ++number_;
      read_line();
    } while (line_.find_first_not_of(" \t\r") == std::string::npos);
    return line_;
  }

  [[nodiscard]] std::uint64_t number() const { return number_; }
  /// Whether the line ends with the file, and not with a line break.
  [[nodiscard]] bool is_cut() const { return is_cut_; }

 private:
  bool refill() {
    unread_ = text_of(file_.read(buffer_));
    return !unread_.empty();
  }

  void read_line() {
    do {
      const std::size_t end = unread_.find('\n');
      line_ += unread_.substr(0, end);
      if (line_.size() > max_history_line_bytes) {
        fail(Errc::corrupt, "line ", number_, " has more than ", max_history_line_bytes, " bytes");
      }
      if (end != std::string_view::npos) return unread_.remove_prefix(end + 1);
    } while (refill());
    is_cut_ = true;
  }

  File file_;
  std::vector<std::byte> buffer_ = std::vector<std::byte>(64 * 1024);
  std::string_view unread_;
  std::string line_;
  std::uint64_t number_ = 0;
  bool is_cut_ = false;
};

std::string history_payload(std::string_view json) {
  try {
    check_payload(json);
  } catch (const Error& error) {
    fail(Errc::corrupt, error.what());
  }
  return std::string{json};
}

void read_history_header(const JsonMembers& line, History& history) {
  if (const auto version = line.count("version"); version == 0 || version > history_version) {
    fail(Errc::unsupported, "the format's version is ", version, ", and this build reads 1 to ",
         history_version, "; use the perdure that exported it");
  }
  history.id = line.text("id");
  history.name = line.text("name");
  history.first_sequence = line.count("first_sequence");
  history.input = history_payload(line.json("input"));
}

Entry read_history_entry(const JsonMembers& line, std::uint64_t position) {
  if (const auto found = line.count("position"); found != position) {
    fail(Errc::corrupt, "expected entry ", position, ", and found entry ", found);
  }
  const auto kind = entry_kind_named(line.text("kind"));
  if (!kind) fail(Errc::corrupt, "there is no kind of entry ", line.json("kind").substr(0, 100));
  const std::string_view payload = line.json("payload");
  // A rejected signal that is at the limits is past them with its wrapping.
  if (kind == EntryKind::signal_rejected) history_payload(JsonMembers{payload}.json("payload"));
  return {.position = position,
          .kind = *kind,
          .sequence = line.count("sequence"),
          .at = TimePoint{Duration{line.integer("at_us")}},
          .name = line.has("name") ? line.text("name") : "",
          .payload =
              kind == EntryKind::signal_rejected ? std::string{payload} : history_payload(payload)};
}

void read_history_end(const JsonMembers& line, History& history) {
  if (const auto count = line.count("entries"); count != history.entries.size()) {
    fail(Errc::corrupt, "expected ", count, " entries before it, and found ",
         history.entries.size());
  }
  const auto status = task_status_named(line.text("status"));
  if (!status) fail(Errc::corrupt, "there is no status ", line.json("status").substr(0, 100));
  history.status = *status;
  history.result = history_payload(line.json("result"));
}

JsonMembers members_of_line(std::string_view line, bool is_cut) {
  try {
    return JsonMembers{line};
  } catch (const Error&) {
    if (is_cut) fail(Errc::truncated, "the file ends in the middle of it");
    throw;
  }
}

History read_history_lines(HistoryLines lines) {
  std::string_view line = lines.next();
  if (line.empty()) fail(Errc::unrecognized, "it is empty");
  if (line.find(history_format) == std::string_view::npos) {
    fail(Errc::unrecognized, "line ", lines.number(),
         " is not the header of a history; `perdure tasks export` writes one");
  }

  History history;
  bool has_header = false;
  bool has_end = false;
  const auto take_line = [&] {
    if (has_end) fail(Errc::corrupt, "it follows the history's last line");
    const JsonMembers members = members_of_line(line, lines.is_cut());
    if (!has_header) {
      if (!members.has("format") || members.text("format") != history_format) {
        fail(Errc::unrecognized, "it is not the header of a history");
      }
      read_history_header(members, history);
      has_header = true;
    } else if (members.has("end")) {
      read_history_end(members, history);
      has_end = true;
    } else {
      history.entries.push_back(read_history_entry(members, history.entries.size()));
    }
  };
  for (; !line.empty(); line = lines.next()) explaining(take_line, "line ", lines.number());
  if (!has_end) fail(Errc::truncated, "it ends after line ", lines.number(), ", before its last");
  return history;
}

}  // namespace

std::optional<TaskStatus> task_status_named(std::string_view name) {
  for (auto number = std::uint8_t{1}; TaskStatus{number} <= TaskStatus::cancelled; ++number) {
    if (to_string(TaskStatus{number}) == name) return TaskStatus{number};
  }
  return std::nullopt;
}

void write_history(std::ostream& out, Connection& store, const TaskRecord& task) {
  HistoryWriter{out, store, task}.write();
}

History read_history(const std::filesystem::path& path) {
  return explaining([&] { return read_history_lines(HistoryLines{path}); },
                    "cannot read the history ", path.native());
}

}  // namespace perdure::detail
