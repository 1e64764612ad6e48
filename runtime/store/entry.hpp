#pragma once

#include <perdure/error.hpp>
#include <perdure/task_info.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perdure::detail {

/// Stores keep these numbers. Each comment gives the entry's name and its payload, which is JSON.
enum class EntryKind : std::uint8_t {
  // Commands: what the task asked for. Each but `log` takes the next sequence number.
  step = 1,  ///< The step's; a `CallRecord`.
  timer,     ///< None; {"due_us":Unix time,"duration_us":what was left then}.
  receive,   ///< The signal's; nothing.
  spawn,     ///< The child's definition; a `CallRecord`.
  detach,    ///< The child's id; nothing, or a `Failure` if the child could not be made.
  value,     ///< "now", "random" or "uuid"; the value.
  patch,     ///< The patch's; nothing. A retired one has no sequence number.
  log,       ///< None; the text. Re-execution need not repeat it.

  // Events: what the task learned. Each has the sequence number and the name of its command.
  step_succeeded = 32,  ///< The result.
  step_failed,          ///< A `Failure`.
  attempt_failed,       ///< A `Failure` with `retry_at`.
  step_revived,         ///< Was a `step_failed`, until the failed task was retried.
  timer_fired,          ///< Nothing.
  signal,               ///< The signal's payload.
  signal_rejected,      ///< {"error":why it has the wrong shape,"payload":the signal's}.
  child_succeeded,      ///< The child's result.
  child_failed,         ///< A `Failure`.
  cancelled,            ///< Nothing. It has no command, and its sequence number is 0.
};

[[nodiscard]] constexpr bool is_command(EntryKind kind) { return kind < EntryKind::step_succeeded; }

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(EntryKind kind);
[[nodiscard]] std::optional<EntryKind> entry_kind_named(std::string_view name);

/// One line of a task's journal.
struct Entry {
  /// Counts from 0 in each run, without gaps.
  std::uint64_t position = 0;
  EntryKind kind = EntryKind::step;
  /// Counts from 1, and goes on counting through `continue_as_new`.
  std::uint64_t sequence = 0;
  /// Never less than the entry before, except that a child's outcome has the time of its end.
  TimePoint at;
  std::string name{};
  std::string payload{};

  friend bool operator==(const Entry&, const Entry&) = default;
};

/// Why a step, a child or a task did not succeed. It is also the result of such a task, and the
/// reason of a parked one.
struct Failure {
  /// `step_failed`, `task_failed`, `cancelled`, `diverged`, `crashed` or `snapshot_refused`; for a
  /// child that was never made, `unknown_task` or `conflict`; for a deferral, `invalid_argument`.
  Errc code = Errc::task_failed;
  std::string message{};
  /// The C++ type of the exception, if there was one.
  std::string type{};
  std::uint32_t attempts = 0;
  bool timed_out = false;
  std::optional<TimePoint> retry_at{};

  /// {"code":"task_failed","message":...}, without the members that are empty. Bytes that are not
  /// UTF-8 become U+FFFD.
  [[nodiscard]] std::string to_json() const;
  /// Throws `Errc::corrupt`.
  static Failure from_json(std::string_view text);
};

}  // namespace perdure::detail
