#pragma once

#include <perdure/task_info.hpp>

#include <chrono>
#include <cstdint>
#include <string_view>

#include "runtime/memory/area.hpp"

namespace perdure::detail {

using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// As traces have it, which reach to the year 2262.
inline std::int64_t unix_ns(TimePoint time) {
  return std::min(time.time_since_epoch().count(), INT64_MAX / 1000) * 1000;
}

/// Time and chance, which tests replace. Any thread may call it.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  [[nodiscard]] virtual TimePoint wall() const {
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
};

}  // namespace perdure::detail
