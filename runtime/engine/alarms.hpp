#pragma once

#include <optional>
#include <set>
#include <utility>

#include "runtime/store/records.hpp"

namespace perdure::detail {

/// The times on one clock at which tasks want a turn. `Time::max()` stands for no alarm.
template <class Time>
class Alarms {
 public:
  /// Moves the task's alarm from `alarm` to `time`, and updates `alarm`.
  void move(TaskKey task, Time& alarm, Time time) {
    if (time == alarm) return;
    if (alarm != Time::max()) alarms_.erase({alarm, task});
    if (time != Time::max()) alarms_.emplace(time, task);
    alarm = time;
  }

  [[nodiscard]] bool empty() const { return alarms_.empty(); }
  [[nodiscard]] Time next() const { return empty() ? Time::max() : alarms_.begin()->first; }
  /// The task with the earliest alarm, if that is due.
  [[nodiscard]] std::optional<TaskKey> due(Time now) const {
    return !empty() && next() <= now ? std::optional{alarms_.begin()->second} : std::nullopt;
  }

 private:
  std::set<std::pair<Time, TaskKey>> alarms_;
};

}  // namespace perdure::detail
