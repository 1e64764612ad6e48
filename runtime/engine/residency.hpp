#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "schema/base/assert.hpp"

namespace perdure::detail {

/// The memory that tasks take in this process, against its budget. Any thread may call it.
class Residency {
 public:
  /// A task's pages beyond its live bytes, and the runtime's records of it.
  static constexpr std::int64_t overhead_bytes = 32 * 1024;
  /// Each takes up to three of the 65,530 mappings that a process has by default.
  static constexpr std::int64_t max_tasks = 16 * 1024;

  /// What one task counts for.
  struct Share {
    std::int64_t bytes = 0;
    /// It has work in hand, and so cannot be evicted.
    bool active = false;
  };
  static constexpr Share newcomer{overhead_bytes, true};

  explicit Residency(std::size_t budget_bytes)
      : budget_(static_cast<std::int64_t>(std::min<std::size_t>(budget_bytes, INT64_MAX))) {}

  void change(Share from, Share to) {
    add(bytes_, to.bytes - from.bytes);
    add(tasks_, (to.bytes != 0 ? 1 : 0) - (from.bytes != 0 ? 1 : 0));
    add(active_bytes_, (to.active ? to.bytes : 0) - (from.active ? from.bytes : 0));
    add(active_tasks_, (to.active ? 1 : 0) - (from.active ? 1 : 0));
  }

  [[nodiscard]] bool over_budget() const { return bytes_ > budget_ || tasks_ > max_tasks; }

  /// How many more tasks to take up now. Those that merely wait will make room.
  [[nodiscard]] std::size_t room() const {
    constexpr std::int64_t always_active = 16;
    constexpr std::int64_t most_at_once = 256;
    const std::int64_t active = active_tasks_;
    const std::int64_t fitting =
        std::max((budget_ - active_bytes_) / overhead_bytes, always_active - active);
    const std::int64_t limit =
        std::min({fitting, max_tasks - active, max_tasks + most_at_once - tasks_});
    return static_cast<std::size_t>(std::clamp<std::int64_t>(limit, 0, most_at_once));
  }

  [[nodiscard]] std::uint64_t bytes() const { return static_cast<std::uint64_t>(bytes_); }
  [[nodiscard]] std::uint64_t tasks() const { return static_cast<std::uint64_t>(tasks_); }

 private:
  static void add(std::atomic<std::int64_t>& total, std::int64_t amount) {
    if (amount == 0) return;
    const std::int64_t sum = total += amount;
    PERDURE_ASSERT(sum >= 0, "tasks gave back ", -sum, " more than they were counted for");
  }

  const std::int64_t budget_;
  std::atomic<std::int64_t> bytes_ = 0;
  std::atomic<std::int64_t> tasks_ = 0;
  std::atomic<std::int64_t> active_bytes_ = 0;
  std::atomic<std::int64_t> active_tasks_ = 0;
};

}  // namespace perdure::detail
