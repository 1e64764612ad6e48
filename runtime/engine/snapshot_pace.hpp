#pragma once

#include <perdure/runtime_options.hpp>
#include <perdure/time.hpp>

#include <algorithm>
#include <utility>

#include "runtime/task/environment.hpp"

namespace perdure::detail {

/// Applies a `SnapshotPolicy` to one task.
class SnapshotPace {
 public:
  /// `position` is the journal's length at the task's last snapshot, or 0.
  SnapshotPace(const SnapshotPolicy& policy, std::uint64_t position)
      : policy_(&policy), position_(position) {}

  /// The task's own code ran.
  void ran(SteadyTime from, SteadyTime until) {
    cpu_time_ += until - from;
    last_ran_ = until;
    outdated_ = true;
  }

  /// One was taken, or refused.
  void tried(std::uint64_t position, SteadyTime from, SteadyTime until) {
    // The lesser of two, since the first at each place also reads debug info.
    const Duration cost = std::min(until - from, std::exchange(last_cost_, until - from));
    not_before_ = until + 9 * cost;
    position_ = position;
    cpu_time_ = {};
    outdated_ = false;
  }

  /// Whether the task has run since the last try.
  [[nodiscard]] bool outdated() const { return outdated_; }

  /// When the next is due, if the task does not run before then. A task that is waiting for a
  /// running step gets longer, since its journal is about to grow anyway.
  [[nodiscard]] SteadyTime due(std::uint64_t position, bool step_running) const {
    if (!outdated_) return SteadyTime::max();
    if ((policy_->entries != 0 && position - position_ >= policy_->entries) ||
        (policy_->cpu_time > Duration{} && cpu_time_ >= policy_->cpu_time)) {
      return not_before_;
    }
    if (policy_->idle <= Duration{}) return SteadyTime::max();
    return std::max(not_before_, last_ran_ + to_duration(policy_->idle) * (step_running ? 10 : 1));
  }

 private:
  const SnapshotPolicy* policy_;
  std::uint64_t position_;
  Duration cpu_time_{};
  Duration last_cost_{};
  SteadyTime last_ran_{};
  SteadyTime not_before_{};
  bool outdated_ = false;
};

}  // namespace perdure::detail
