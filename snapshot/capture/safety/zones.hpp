#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "snapshot/arch/memory.hpp"

namespace perdure::detail {

/// The values that are taken for addresses when no type says so. Smaller ones are too often counts
/// and times. With no limit on the stack, libraries and `malloc` may start as low as
/// 0x0555'5555'6000.
constexpr Range plausible_addresses{0x0400'0000'0000, all_addresses.end};

/// Below this a sanitizer has only its shadow, which is in the same place in every process.
constexpr Address end_of_shadow = 0x1000'8000'0000;

/// The parts of the address space in which this process has had mappings, with room to grow. Text
/// and random numbers that look like addresses nearly all fall outside them.
class Zones {
 public:
  [[nodiscard]] bool contains(Address address) const {
    return used_[std::min(address >> size_log2, zone_count)].load(std::memory_order_relaxed);
  }

  void add(Range mapping) {
    const std::size_t first = mapping.begin >> size_log2;
    const std::size_t end = std::min(zone_count, (mapping.end >> size_log2) + 2);
    for (std::size_t zone = first - std::min(first, growth_zones); zone < end; ++zone) {
      used_[zone].store(true, std::memory_order_relaxed);
    }
  }

 private:
  static constexpr unsigned size_log2 = 36;
  static constexpr std::uint64_t zone_count = all_addresses.end >> size_log2;
  /// New mappings go below the old ones.
  static constexpr std::size_t growth_zones = 8;

  /// The last entry stands for every value that is too large, and stays false.
  std::array<std::atomic<bool>, zone_count + 1> used_{};
};

inline constinit Zones zones;

}  // namespace perdure::detail
