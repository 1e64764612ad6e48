#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "gpu/core.hpp"

namespace perdure::detail {

/// How far ahead of its work the CPU kernel asks for its input.
constexpr std::size_t prefetch_events = 192;
constexpr std::size_t events_per_cache_line = 64 / sizeof(CompactEvent);

inline void prefetch_after(const CompactEvent& event) {
  // By integer arithmetic, since the address may be past the input's end.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(&event) +
                                                   prefetch_events * sizeof event));
}

/// An event's second half, with its slot in place of its entity.
struct LocatedEvent {
  std::uint32_t slot_and_error;
  std::uint32_t latency_us;

  [[nodiscard]] std::uint32_t slot() const { return slot_and_error & CompactEvent::max_entity; }
  [[nodiscard]] bool is_error() const { return slot_and_error > CompactEvent::max_entity; }
};

/// Finds the slots of events, with one instruction set.
struct Locator {
  std::string_view instruction_set;
  /// Writes one element of `out` for each event, in no particular order.
  void (*locate)(const SlotMap& map, std::span<const CompactEvent> events, LocatedEvent* out);
};

/// Those that this processor can run, the fastest first.
std::vector<Locator> supported_locators();

}  // namespace perdure::detail
