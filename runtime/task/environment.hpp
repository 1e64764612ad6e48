#pragma once

#include <perdure/task_info.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include "runtime/memory/area.hpp"

namespace perdure::detail {

using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// As traces have it, which reach to the year 2262.
inline std::int64_t unix_ns(TimePoint time) {
  return std::min(unix_us(time), INT64_MAX / 1000) * 1000;
}

/// The clocks, and the source of random numbers. Any thread may call it.
class Environment {
 public:
  /// `clock`, if there is one, replaces the system's wall clock.
  explicit Environment(std::function<AnyTimePoint()> clock = {}) : clock_(std::move(clock)) {}
  virtual ~Environment() = default;

  [[nodiscard]] virtual TimePoint wall() const {
    if (clock_) return clock_();
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
  }
  [[nodiscard]] virtual SteadyTime steady() const {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now());
  }
  /// `index` tells one task's draws apart.
  [[nodiscard]] virtual std::uint64_t random(std::string_view /*task*/,
                                             std::uint64_t /*index*/) const {
    return random_word();
  }

  /// For a new task.
  [[nodiscard]] std::uint64_t cookie(std::string_view task) const {
    return std::max<std::uint64_t>(random(task, 0), 1);
  }

 private:
  std::function<AnyTimePoint()> clock_;
};

}  // namespace perdure::detail
