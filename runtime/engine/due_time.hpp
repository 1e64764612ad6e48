#pragma once

#include <algorithm>
#include <optional>

#include "runtime/task/environment.hpp"

namespace perdure::detail {

/// Threads sleep by the steady clock, so one that waits for a time on the wall clock looks at that
/// clock at least this often. A suspended machine's steady clock stands still.
inline constexpr Duration wall_clock_check = std::chrono::seconds{1};

/// What both clocks show at one moment.
struct ClockReading {
  SteadyTime steady;
  TimePoint wall;
};

/// The end of a wait, which comes as soon as either clock reaches its time. Neither time is ever
/// adjusted, so a step of the wall clock that is taken back leaves no mark. The default is never.
struct DueTime {
  SteadyTime steady = SteadyTime::max();
  TimePoint wall = TimePoint::max();

  [[nodiscard]] bool has_come(ClockReading now) const {
    return steady <= now.steady || wall <= now.wall;
  }

  void advance_to(DueTime other) {
    steady = std::min(steady, other.steady);
    wall = std::min(wall, other.wall);
  }

  /// When it comes by the wall clock, if that takes no further step. Nothing stands for never.
  [[nodiscard]] std::optional<TimePoint> on_wall_clock(ClockReading now) const {
    if (steady != SteadyTime::max()) return std::min(wall, now.wall + (steady - now.steady));
    return wall != TimePoint::max() ? std::optional{wall} : std::nullopt;
  }
};

}  // namespace perdure::detail
