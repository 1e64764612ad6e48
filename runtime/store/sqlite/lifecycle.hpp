#pragma once

#include <string_view>

#include "runtime/store/rules.hpp"
#include "runtime/store/sqlite/task_row.hpp"

namespace perdure::detail::sqlite_store {

/// The changes to a task's state that reach its inbox or its relatives, within one transaction.
/// Each saves the row that it is given.
class Lifecycle {
 public:
  Lifecycle(Database& db, TimePoint now) : db_(db), now_(now) {}

  /// Does what `effect_of` says, and returns that.
  ControlEffect control(TaskRow& task, Control::Action action, Cancellation why);
  void deliver(TaskRow& task, Message::Kind kind, std::string_view name, std::uint64_t sequence,
               std::string_view payload, std::string_view idempotency_key = {});
  /// Gives up a task that is held.
  void release(TaskRow& task, const Release& how);
  void continue_as_new(TaskRow& task, const Continuation& next);
  void defer(TaskRow& task, const Deferral& deferral);
  /// Lets a deferred task start again.
  void end_deferral(TaskRow& task);
  /// Parks or ends it.
  void conclude(TaskRow& task, TaskStatus status, std::string_view result);
  void unpark(TaskRow& task);
  void count_crash(TaskRow& task, const Crash& crash);
  /// Those spawned by a sequence number below `before`. It leaves the parent's row stale.
  void cancel_children(TaskKey parent, std::uint64_t before);

 private:
  std::vector<TaskKey> children_of(TaskKey parent, std::uint64_t before);
  void cancel(std::span<const TaskKey> children);
  void change_inbox(TaskRow& task);
  void tell_owner(const TaskRow& task);
  void requeue(TaskRow& task);

  Database& db_;
  TimePoint now_;
};

}  // namespace perdure::detail::sqlite_store
