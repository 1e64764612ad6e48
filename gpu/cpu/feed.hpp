#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "gpu/cpu/arch/machine.hpp"
#include "gpu/cpu/prefetch.hpp"

namespace perdure::detail {

/// Reading, locating and adding share one loop, each some events behind the one before, so that the
/// memory, the vector units and the integer units are all busy at once.
template <class Locator, class Sink>
Sink feed_with(const Locator& locator, const SlotMap& map, std::span<const CompactEvent> events,
               Sink sink) {
  constexpr std::size_t expect_lag = 2 * group_events;
  constexpr std::size_t add_lag = 6 * group_events;
  constexpr std::size_t ring = 8 * group_events;
  alignas(cache_line_bytes) std::array<std::uint32_t, ring> slots;
  alignas(cache_line_bytes) std::array<PackedSums, ring> sums;
  const auto locate = [&](std::size_t first) {
    prefetch_after(events[first]);
    prefetch_after(events[first + group_events / 2]);
    locator(&events[first], &slots[first % ring], &sums[first % ring]);
  };

  const auto n_grouped = events.size() / group_events * group_events;
  const auto n_leading = std::min(n_grouped, add_lag);
  for (std::size_t first = 0; first < n_leading; first += group_events) locate(first);
  for (std::size_t first = add_lag; first < n_grouped; first += group_events) {
    locate(first);
    const auto expected = (first - expect_lag) % ring;
    const auto due = (first - add_lag) % ring;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < group_events; ++i) {
      sink.expect(slots[expected + i]);
      sink.add(slots[due + i], sums[due + i]);
    }
  }
  for (auto i = n_grouped - n_leading; i < n_grouped; ++i)
    sink.add(slots[i % ring], sums[i % ring]);
  for (const auto& event : events.subspan(n_grouped))
    sink.add(map.slot(event), PackedSums::of(event));
  return sink;
}

/// Calls `add(slot, sums)` on a copy of `sink` for each event, in any order, and returns the copy.
/// For most events it calls `expect(slot)` a while before.
template <class Sink>
Sink feed(InstructionSet set, const SlotMap& map, std::span<const CompactEvent> events,
          const Sink& sink) {
  const auto loop = [&](const auto& locator) { return feed_with(locator, map, events, sink); };
  return set == InstructionSet::baseline ? loop(BaselineLocator{map})
                                         : VectorLocator::run(map, loop);
}

}  // namespace perdure::detail
