#pragma once

// Made-up events, for the device's self-check, the benchmarks and the tests.

#include <perdure/features.hpp>

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace perdure::detail {

enum class Shape {
  /// In time order, spread evenly over the grid.
  sorted,
  /// In no order, spread evenly over the grid.
  shuffled,
  /// All in one cell.
  hot_cell,
  /// At the edges of windows and of every field's range, inside the grid and outside.
  extreme,
};

inline constexpr std::array sample_shapes{Shape::sorted, Shape::shuffled, Shape::hot_cell,
                                          Shape::extreme};

std::string_view to_string(Shape shape);

/// The same arguments always give the same events.
std::vector<CompactEvent> sample_events(const Grid& grid, Shape shape, std::size_t count,
                                        std::uint64_t seed = 0);

}  // namespace perdure::detail
