#pragma once

#include <perdure/task_info.hpp>

#include <chrono>

namespace perdure::detail {

/// Far enough to stand for never, and near enough to add to any time.
inline constexpr Duration longest_duration = std::chrono::years{1000};

/// Any duration, rounded up, and kept from 0 to `longest_duration`.
template <class Rep, class Period>
constexpr Duration to_duration(std::chrono::duration<Rep, Period> duration) {
  const std::chrono::duration<double> seconds = duration;
  if (!(seconds.count() > 0)) return {};
  return seconds < longest_duration ? std::chrono::ceil<Duration>(duration) : longest_duration;
}

}  // namespace perdure::detail
