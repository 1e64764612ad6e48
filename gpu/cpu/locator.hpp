#pragma once

// A locator turns a group of events into their slots and their sums, in an order of its own.

#include "gpu/common/core.hpp"
#include "gpu/cpu/packed_sums.hpp"

namespace perdure::detail {

constexpr std::size_t group_events = 8;

struct BaselineLocator {
  explicit BaselineLocator(const SlotMap& of) : map(of) {}

  void operator()(const CompactEvent* group, std::uint32_t* slots, PackedSums* sums) const {
    for (std::size_t i = 0; i < group_events; ++i) {
      slots[i] = map.slot(group[i]);
      sums[i] = PackedSums::of(group[i]);
    }
  }

  SlotMap map;
};

}  // namespace perdure::detail
