#pragma once

#include <deque>
#include <map>
#include <string>

#include "runtime/engine/due_time.hpp"
#include "runtime/engine/task_host.hpp"
#include "runtime/task/execution.hpp"

namespace perdure::detail {

/// When one of the task's timers fires.
[[nodiscard]] DueTime timer_due(const Execution& execution, const Open& timer);

/// A resident task's copy of its inbox, and the moving of messages and timers into its journal.
class TaskInbox {
 public:
  explicit TaskInbox(std::uint64_t claimed_version) : stale_(claimed_version != 0) {}

  void mark_stale() { stale_ = true; }
  /// Reads the flags and a page of messages, if anything has changed.
  void refresh(Connection& store, TaskKey task);
  /// Reads every message that there is now, whether or not the store has said that it has more.
  void read_all(Connection& store, TaskKey task);

  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] bool cancel_requested() const { return cancel_requested_; }
  [[nodiscard]] bool paused() const { return paused_; }

  /// Records whichever came first of the signals and timers that a waiting task waits for, if any
  /// has come. The others stay as they are.
  void answer_wait(Execution& execution, const TaskHost& host, TaskKey task, ClockReading now);
  /// Records the results of children.
  void deliver_children(Execution& execution);

 private:
  void read_page(Connection& store, TaskKey task, std::uint32_t size);
  [[nodiscard]] bool has_awaited(Execution& execution) const;
  void deliver_signal(Execution& execution, const TaskHost& host, Sequence sequence);

  bool stale_;
  std::uint64_t version_ = 0;
  /// The store has more messages after the last that was read, or may have.
  bool has_more_ = false;
  std::uint64_t last_number_ = 0;
  bool cancel_requested_ = false;
  bool paused_ = false;
  /// No queue is empty.
  std::map<std::string, std::deque<Message>, std::less<>> signals_;
  std::deque<Message> children_;
};

}  // namespace perdure::detail
