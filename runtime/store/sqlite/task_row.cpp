#include "runtime/store/sqlite/task_row.hpp"

#include <algorithm>
#include <charconv>

#include "runtime/store/sqlite/queues.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// About 146,000 years.
constexpr Duration long_ago{std::int64_t{1} << 62};

}  // namespace

TimePoint at_once(TimePoint now) { return now - long_ago; }

std::optional<TaskKey> key_of(Database& db, std::string_view id) {
  return db.value<TaskKey>("SELECT key FROM tasks WHERE id = ?", id);
}

std::uint64_t last_sequence_under(Database& db, const std::string& id) {
  constexpr std::ptrdiff_t most_digits = 15;
  // A colon is the character after the digits.
  const std::string from = id + "/0";
  const std::string until = id + "/:";
  auto rows =
      db.query("SELECT id FROM tasks INDEXED BY tasks_by_id WHERE id >= ? AND id < ?", from, until);
  std::uint64_t last = 0;
  for (std::string other; rows.next(other);) {
    const char* const digits = other.c_str() + id.size() + 1;
    std::uint64_t number = 0;
    const char* const rest = std::from_chars(digits, other.c_str() + other.size(), number).ptr;
    if (rest - digits <= most_digits && (*rest == '\0' || *rest == '/')) {
      last = std::max(last, number);
    }
  }
  return last;
}

std::optional<TaskRow> try_load_task(Database& db, TaskKey key) {
  TaskRow t;
  auto rows = db.query(
      "SELECT status, started, held, generation, build, due, inbox_version, cancel_requested,"
      " crashes, distrust_snapshot, run, run_claimed, first_sequence, parent, parent_sequence,"
      " ended_at, submitted_at, cookie, priority, start_at, deadline, id, name, queue, queue_key,"
      " parent_id FROM tasks WHERE key = ?",
      key);
  if (!rows.next(t.status, t.started, t.held, t.generation, t.build, t.due, t.inbox_version,
                 t.cancel_requested, t.crashes, t.distrust_snapshot, t.run, t.run_claimed,
                 t.first_sequence, t.parent, t.parent_sequence, t.ended_at, t.submitted_at,
                 t.cookie, t.options.priority, t.options.start_at, t.options.deadline, t.id, t.name,
                 t.options.queue, t.options.queue_key, t.parent_id)) {
    return std::nullopt;
  }
  if (t.status < TaskStatus::pending || t.status > TaskStatus::cancelled) {
    db.fail_with(SQLITE_CORRUPT);
  }
  t.key = key;
  t.stored = t;
  return t;
}

TaskRow load_task(Database& db, TaskKey key) {
  auto task = try_load_task(db, key);
  if (!task) db.fail_with(SQLITE_CORRUPT);
  return std::move(*task);
}

void insert_task(Database& db, TaskRow& task) {
  const TimePoint latest =
      db.value<TimePoint>("SELECT submitted_at + lag FROM tasks ORDER BY key DESC LIMIT 1")
          .value_or(task.submitted_at);
  db.execute(
      "INSERT INTO tasks (status, due, first_sequence, parent, parent_sequence, submitted_at, lag,"
      " cookie, priority, start_at, deadline, id, name, queue, queue_key, parent_id)"
      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      task.status, task.due, task.first_sequence, task.parent, task.parent_sequence,
      task.submitted_at, std::max(latest - task.submitted_at, Duration{}), task.cookie,
      task.options.priority, task.options.start_at, task.options.deadline, task.id, task.name,
      task.options.queue, task.options.queue_key, task.parent_id);
  task.key = TaskKey{db.inserted()};
  // An ended task is in no count and no lane, like one that does not exist.
  account_for(db, TaskState{.status = TaskStatus::cancelled}, task);
  task.stored = task;
}

void save_task(Database& db, TaskRow& task) {
  // SQLite rewrites the index entries of every column that is set, even to the value that it has.
  const TaskState& was = task.stored;
  if (task.status != was.status || task.held != was.held || task.due != was.due ||
      task.cancel_requested != was.cancel_requested || task.parent != was.parent) {
    if (task.status == was.status && task.parent == was.parent) {
      db.execute("UPDATE tasks SET held = ?, due = ?, cancel_requested = ? WHERE key = ?",
                 task.held, task.due, task.cancel_requested, task.key);
    } else {
      db.execute(
          "UPDATE tasks SET held = ?, due = ?, cancel_requested = ?, status = ?, parent = ?,"
          " ended_at = ? WHERE key = ?",
          task.held, task.due, task.cancel_requested, task.status, task.parent, task.ended_at,
          task.key);
    }
  }
  db.execute(
      "UPDATE tasks SET started = ?, generation = ?, build = ?, inbox_version = ?, crashes = ?,"
      " distrust_snapshot = ?, run = ?, run_claimed = ?, first_sequence = ? WHERE key = ?",
      task.started, task.generation, task.build, task.inbox_version, task.crashes,
      task.distrust_snapshot, task.run, task.run_claimed, task.first_sequence, task.key);
  account_for(db, was, task);
  task.stored = task;
}

void replace_input(Database& db, TaskKey task, std::string_view input) {
  db.execute("INSERT OR REPLACE INTO continued_inputs VALUES (?, ?)", task, input);
}

TaskRecord record_of(Database& db, TaskRow task) {
  const bool has_wake_time = task.due > TimePoint{-long_ago / 2} && task.due != never;
  return {
      .key = task.key,
      .id = std::move(task.id),
      .name = std::move(task.name),
      .status = task.status,
      .cookie = task.cookie,
      .generation = task.generation,
      .options = std::move(task.options),
      .parent = std::move(task.parent_id),
      .owner = task.held ? db.value<std::string>("SELECT id FROM worker").value_or("") : "",
      .build_id =
          db.value<std::string>("SELECT id FROM builds WHERE number = ?", task.build).value_or(""),
      .run = task.run,
      .first_sequence = task.first_sequence,
      .entries = db.journals().length(task.key),
      .snapshot_position =
          db.value<std::uint64_t>("SELECT position FROM snapshots WHERE task = ?", task.key),
      .cancel_requested = task.cancel_requested,
      .crashes = task.crashes,
      .submitted_at = task.submitted_at,
      .wake_at = has_wake_time ? task.due : std::nullopt,
      .ended_at = task.ended_at};
}

}  // namespace perdure::detail::sqlite_store
