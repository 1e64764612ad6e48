#include "runtime/store/sqlite/lifecycle.hpp"

#include <algorithm>
#include <limits>

namespace perdure::detail::sqlite_store {

namespace {

constexpr std::uint64_t every_sequence = std::numeric_limits<std::int64_t>::max();

}  // namespace

ControlEffect Lifecycle::control(TaskRow& task, Control::Action action, Cancellation why) {
  const ControlEffect effect = effect_of(action, task.status, task.started, task.cancel_requested);
  switch (effect) {
    case ControlEffect::nothing:
    case ControlEffect::refuse:
      break;
    case ControlEffect::end:
      tell_owner(task);
      conclude(task, TaskStatus::cancelled, cancelled_result(why));
      break;
    case ControlEffect::request_cancel:
      task.cancel_requested = true;
      if (task.status == TaskStatus::paused) task.status = TaskStatus::running;
      change_inbox(task);
      break;
    case ControlEffect::pause:
      task.status = TaskStatus::paused;
      change_inbox(task);
      break;
    case ControlEffect::resume:
      task.status = task.started ? TaskStatus::running : TaskStatus::pending;
      change_inbox(task);
      break;
    case ControlEffect::unpark:
      unpark(task);
      break;
    case ControlEffect::requeue:
      requeue(task);
      break;
  }
  return effect;
}

void Lifecycle::deliver(TaskRow& task, Message::Kind kind, std::string_view name,
                        std::uint64_t sequence, std::string_view payload,
                        std::string_view idempotency_key) {
  change_inbox(task);
  db_.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", task.key, task.inbox_version,
              kind, sequence, now_, name, payload, idempotency_key);
}

void Lifecycle::release(TaskRow& task, const Release& how) {
  task.held = false;
  task.due = task.inbox_version > how.inbox_version ? at_once(now_) : how.wake_at;
  save_task(db_, task);
}

void Lifecycle::continue_as_new(TaskRow& task, const Continuation& next) {
  db_.journals().drop(task.key);
  db_.execute("DELETE FROM snapshots WHERE task = ?", task.key);
  replace_input(db_, task.key, next.input);
  db_.execute("UPDATE tasks SET run_clock = ? WHERE key = ?", next.clock, task.key);
  ++task.run;
  task.run_claimed = false;
  task.first_sequence = next.first_sequence;
  task.distrust_snapshot = false;
  release(task, {.wake_at = at_once(now_)});

  const auto children = children_of(task.key, every_sequence);
  db_.execute("UPDATE tasks SET parent = NULL WHERE parent = ?", task.key);
  cancel(children);
}

void Lifecycle::defer(TaskRow& task, const Deferral& deferral) {
  if (task.cancel_requested) {
    conclude(task, TaskStatus::cancelled, cancelled_result(Cancellation::requested));
    return;
  }
  db_.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", task.key, deferral.reason);
  db_.execute("INSERT INTO deferred VALUES (?)", task.key);
  if (task.status != TaskStatus::paused) task.status = TaskStatus::pending;
  task.started = task.held = task.run_claimed = false;
  task.due = never;
  save_task(db_, task);
}

void Lifecycle::end_deferral(TaskRow& task) {
  db_.execute("DELETE FROM results WHERE task = ?", task.key);
  db_.execute("DELETE FROM deferred WHERE task = ?", task.key);
  task.due.reset();
  save_task(db_, task);
}

void Lifecycle::conclude(TaskRow& task, TaskStatus status, std::string_view result) {
  if (task.due == never) db_.execute("DELETE FROM deferred WHERE task = ?", task.key);
  db_.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", task.key, result);
  task.status = status;
  task.held = false;
  task.due.reset();
  if (!has_ended(status)) {
    save_task(db_, task);
    return;
  }

  db_.execute("DELETE FROM snapshots WHERE task = ?", task.key);
  task.distrust_snapshot = false;
  task.started = false;
  task.ended_at = now_;
  const auto parent_key = std::exchange(task.parent, std::nullopt);
  save_task(db_, task);

  auto parent = parent_key ? try_load_task(db_, *parent_key) : std::nullopt;
  if (parent && (!has_ended(parent->status) || parent->status == TaskStatus::failed)) {
    deliver(*parent,
            status == TaskStatus::succeeded ? Message::Kind::child_succeeded
                                            : Message::Kind::child_failed,
            "", task.parent_sequence, result);
  }
  cancel_children(task.key, every_sequence);
}

void Lifecycle::unpark(TaskRow& task) {
  db_.execute("DELETE FROM results WHERE task = ?", task.key);
  task.status = TaskStatus::running;
  task.crashes = 0;
  task.due = at_once(now_);
  save_task(db_, task);
}

void Lifecycle::requeue(TaskRow& task) {
  db_.execute("DELETE FROM results WHERE task = ?", task.key);
  db_.journals().revive_last_steps(task.key);
  task.status = TaskStatus::pending;
  task.crashes = 0;
  task.ended_at.reset();
  save_task(db_, task);
}

void Lifecycle::count_crash(TaskRow& task, const Crash& crash) {
  task.distrust_snapshot = task.distrust_snapshot || crash.distrust_snapshot;
  if (++task.crashes >= crash.limit) {
    tell_owner(task);
    conclude(task, TaskStatus::crashed, crashed_result(crash, task.crashes));
  } else {
    save_task(db_, task);
  }
}

void Lifecycle::cancel_children(TaskKey parent, std::uint64_t before) {
  cancel(children_of(parent, before));
}

std::vector<TaskKey> Lifecycle::children_of(TaskKey parent, std::uint64_t before) {
  return db_.column<TaskKey>(
      "SELECT key FROM tasks INDEXED BY tasks_attached WHERE parent = ? AND parent_sequence < ?"
      " ORDER BY parent_sequence",
      parent, std::min(before, every_sequence));
}

void Lifecycle::cancel(std::span<const TaskKey> children) {
  for (const TaskKey key : children) {
    TaskRow child = load_task(db_, key);
    control(child, Control::Action::cancel, Cancellation::parent);
  }
}

void Lifecycle::change_inbox(TaskRow& task) {
  ++task.inbox_version;
  tell_owner(task);
  const bool waits = task.status == TaskStatus::running || task.status == TaskStatus::paused;
  if (waits && task.started && !task.held) {
    task.due = std::min(task.due.value_or(TimePoint::max()), at_once(now_));
  }
  save_task(db_, task);
}

void Lifecycle::tell_owner(const TaskRow& task) {
  if (task.held) db_.execute("INSERT INTO notices (task) VALUES (?)", task.key);
}

}  // namespace perdure::detail::sqlite_store
