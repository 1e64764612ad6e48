#pragma once

// The kernel's arithmetic, shared by the CPU and the device. It uses only integers, so that the two
// agree exactly.

#include <perdure/compact_event.hpp>
#include <perdure/features.hpp>

#include <bit>
#include <cstdint>

#include "gpu/common/saturating.hpp"

namespace perdure::detail {

__extension__ using Uint128 = unsigned __int128;

PERDURE_HD inline std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<std::uint64_t>(Uint128{a} * b >> 64);
#endif
}

/// Divides by a multiplication, exactly, for every 64-bit dividend and nonzero divisor. The method
/// is from Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
struct Reciprocal {
  explicit Reciprocal(std::uint64_t divisor) {
    const auto bits = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
    multiplier = static_cast<std::uint64_t>((((Uint128{1} << bits) - divisor) << 64) / divisor) + 1;
    first_shift = bits == 0 ? 0 : 1;
    second_shift = bits - first_shift;
  }

  [[nodiscard]] PERDURE_HD std::uint64_t divide(std::uint64_t dividend) const {
    const auto high = multiply_high(dividend, multiplier);
    return (high + ((dividend - high) >> first_shift)) >> second_shift;
  }

  std::uint64_t multiplier;
  std::uint32_t first_shift;
  std::uint32_t second_shift;
};

/// Gives every event a slot in a scratch table.
///
/// The table has a row for each window, so that events close in time are close in memory. It has
/// one more row and one more column than the grid, and these take the events outside it: dropping
/// an event needs no branch, and the drops are counted like everything else.
struct SlotMap {
  explicit SlotMap(const Grid& of) : grid(of), per_window(of.window_size_ns) {}

  [[nodiscard]] PERDURE_HD std::uint32_t row(std::uint64_t ts_ns) const {
    const auto window = per_window.divide(ts_ns);
    return window < grid.n_windows ? static_cast<std::uint32_t>(window) : grid.n_windows;
  }
  [[nodiscard]] PERDURE_HD std::uint32_t column(const CompactEvent& event) const {
    return event.entity() < grid.n_entities ? event.entity() : grid.n_entities;
  }
  [[nodiscard]] PERDURE_HD std::uint32_t row_size() const { return grid.n_entities + 1; }

  [[nodiscard]] PERDURE_HD std::uint32_t slot(std::uint32_t row, std::uint32_t column) const {
    return row * row_size() + column;
  }
  [[nodiscard]] PERDURE_HD std::uint32_t slot(const CompactEvent& event) const {
    return slot(row(event.ts_ns), column(event));
  }
  [[nodiscard]] std::size_t n_slots() const { return slot(grid.n_windows, grid.n_entities) + 1; }

  Grid grid;
  Reciprocal per_window;
};

// A grid one cell wide has the most slots for its cells, and even those need only 31 bits.
static_assert(2 * (Grid::max_cells + 1) <= CompactEvent::max_entity);

/// The sums over some events of one slot. They are exact for fewer than 2^32 events.
struct Sums {
  std::uint64_t events = 0;
  std::uint64_t errors = 0;
  std::uint64_t latency_us = 0;

  PERDURE_HD static Sums of(const CompactEvent& event) {
    return {1, event.is_error() ? 1U : 0U, event.latency_us};
  }

  PERDURE_HD Sums& operator+=(const Sums& more) {
    events += more.events;
    errors += more.errors;
    latency_us += more.latency_us;
    return *this;
  }
};

PERDURE_HD inline void add_saturating(FeatureCell& cell, const Sums& sums) {
  cell.event_count = saturating_add(cell.event_count, sums.events);
  cell.error_count = saturating_add(cell.error_count, sums.errors);
  cell.sum_latency_us = saturating_add(cell.sum_latency_us, sums.latency_us);
}

}  // namespace perdure::detail
