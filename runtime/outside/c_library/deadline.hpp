#pragma once

#include <algorithm>
#include <ctime>

#include "runtime/outside/c_library/c_library_use.hpp"

namespace perdure::detail {

constexpr timespec timespec_of(std::int64_t nanoseconds) {
  return {nanoseconds / nanoseconds_per_second, nanoseconds % nanoseconds_per_second};
}

/// A time on the caller's view of a clock, as the kernel has that clock.
class RealDeadline {
 public:
  /// `until` may be null.
  RealDeadline(clockid_t id, const timespec* until) : until_(until) {
    const auto clock = carried_clock(id);
    const ClockOffsets* offsets =
        clock && until != nullptr ? CLibraryUse::clock_offsets(0) : nullptr;
    if (offsets == nullptr || until->tv_sec < 0 || until->tv_sec >= never_seconds ||
        until->tv_nsec < 0 || until->tv_nsec >= nanoseconds_per_second) {
      return;
    }
    // Not 0, which would stop a timer.
    real_ = timespec_of(std::max<std::int64_t>(nanoseconds_in(*until) - (*offsets)[*clock], 1));
    until_ = &real_;
  }
  /// For an object that was given its clock earlier. A time of day is too large to be shifted.
  explicit RealDeadline(const timespec* until) : RealDeadline(CLOCK_MONOTONIC, until) {}
  RealDeadline(const RealDeadline&) = delete;
  RealDeadline& operator=(const RealDeadline&) = delete;

  [[nodiscard]] const timespec* get() const { return until_; }

 private:
  /// About 32 years, which the time of day passed in 2001.
  static constexpr std::time_t never_seconds = 1'000'000'000;

  timespec real_{};
  const timespec* until_;
};

}  // namespace perdure::detail
