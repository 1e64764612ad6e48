#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/store/records.hpp"
#include "runtime/store/sqlite/database.hpp"

namespace perdure::detail::sqlite_store {

/// The columns of `tasks` that change.
struct TaskState {
  TaskStatus status = TaskStatus::pending;
  /// Whether it counts against its queue's concurrency.
  bool started = false;
  bool held = false;
  std::uint64_t generation = 0;
  /// A row of `builds`.
  std::optional<std::int64_t> build{};
  /// Of a pending task, when its delay ends. Of a started one, when it can be claimed.
  std::optional<TimePoint> due{};
  std::uint64_t inbox_version = 0;
  bool cancel_requested = false;
  std::uint32_t crashes = 0;
  bool distrust_snapshot = false;
  std::uint64_t run = 1;
  bool run_claimed = false;
  std::uint64_t first_sequence = 1;
  /// Set only while it is attached.
  std::optional<TaskKey> parent{};
  std::optional<TimePoint> ended_at{};

  /// Whether only its queue keeps it from starting.
  [[nodiscard]] bool is_ready() const { return status == TaskStatus::pending && !due; }
  [[nodiscard]] bool is_unstarted() const { return !started && !has_ended(status); }
};

/// A copy of a task's row. It goes stale when anything else changes that task.
struct TaskRow : TaskState {
  TaskKey key{};
  std::string id;
  std::string name;
  std::uint64_t cookie = 0;
  SubmitOptions options;
  std::string parent_id;
  std::uint64_t parent_sequence = 0;
  TimePoint submitted_at;
  /// What the table has.
  TaskState stored;
};

/// A `due` that has passed whatever the clock does, and that keeps tasks in the order of `now`.
[[nodiscard]] TimePoint at_once(TimePoint now);

/// The `due` of a deferred task, which no time makes ready.
inline constexpr TimePoint never = TimePoint::max();

std::optional<TaskKey> key_of(Database& db, std::string_view id);
/// The greatest sequence number that a task called `id` would find used, as `Submission` says, or
/// 0.
std::uint64_t last_sequence_under(Database& db, const std::string& id);
std::optional<TaskRow> try_load_task(Database& db, TaskKey key);
/// For a key that this transaction has read.
TaskRow load_task(Database& db, TaskKey key);

// These two keep the task's queue up to date.
/// Sets `task.key`.
void insert_task(Database& db, TaskRow& task);
void save_task(Database& db, TaskRow& task);

/// Sets the input of the current run, and keeps the first.
void replace_input(Database& db, TaskKey task, std::string_view input);

TaskRecord record_of(Database& db, TaskRow task);

}  // namespace perdure::detail::sqlite_store
