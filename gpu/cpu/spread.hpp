#pragma once

// How events lie in a scratch table, which decides how fast the CPU can count them.

#include <algorithm>
#include <cstdint>
#include <span>

#include "gpu/common/core.hpp"

namespace perdure::detail {

/// A band of a table is 256 KiB, which fits in a core's own cache.
constexpr std::uint32_t band_slots = 32 << 10;

/// A table of up to 4 MiB mostly stays in the shared cache. The size that a processor reports for
/// that is no guide, since it counts what other cores and other machines use.
constexpr std::size_t cached_table_slots = 512 << 10;

enum class Spread { one_slot, nearby, scattered };

/// Judges by the first few events, of which there must be one.
inline Spread guess_spread(const SlotMap& map, std::span<const CompactEvent> events) {
  auto least = map.slot(events.front());
  auto most = least;
  for (const auto& event : events.first(std::min<std::size_t>(events.size(), 8))) {
    least = std::min(least, map.slot(event));
    most = std::max(most, map.slot(event));
  }
  if (least == most) return Spread::one_slot;
  return most - least < band_slots ? Spread::nearby : Spread::scattered;
}

}  // namespace perdure::detail
