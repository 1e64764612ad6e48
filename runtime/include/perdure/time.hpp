#pragma once

#include <chrono>
#include <cstdint>

namespace perdure {

using Duration = std::chrono::microseconds;
using TimePoint = std::chrono::sys_time<Duration>;

namespace detail {

/// Far enough to stand for never, and near enough to add to any time.
inline constexpr Duration longest_duration = std::chrono::years{1000};

/// Any duration, rounded up, and kept from 0 to `longest_duration`.
template <class Rep, class Period>
constexpr Duration to_duration(std::chrono::duration<Rep, Period> duration) {
  const std::chrono::duration<double> seconds = duration;
  if (!(seconds.count() > 0)) return {};
  return seconds < longest_duration ? std::chrono::ceil<Duration>(duration) : longest_duration;
}

/// Microseconds since 1970, as stores and files have times.
constexpr std::int64_t unix_us(TimePoint time) { return time.time_since_epoch().count(); }

}  // namespace detail

/// A `TimePoint` that a system time of any precision converts to, such as `system_clock::now()`.
/// The time is rounded up, and kept within 1,000 years after 1970.
struct AnyTimePoint : TimePoint {
  AnyTimePoint() = default;

  template <class Unit>
  constexpr AnyTimePoint(std::chrono::sys_time<Unit> time)
      : TimePoint(detail::to_duration(time.time_since_epoch())) {}
};

}  // namespace perdure
