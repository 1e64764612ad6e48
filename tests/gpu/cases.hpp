#pragma once

#include <perdure/features.hpp>

#include <cstdint>
#include <limits>
#include <vector>

namespace perdure::test {

constexpr auto max_u32 = std::numeric_limits<std::uint32_t>::max();
constexpr auto max_u64 = std::numeric_limits<std::uint64_t>::max();

/// Thin and wide ones, with windows from 1 ns to all of time. Some end past the end of time.
inline std::vector<Grid> awkward_grids() {
  return {{1, 1, 1},
          {3, 700, 1},
          {5, 7, 1'000'003},
          {70, 130, 1 << 20},
          {2500, 2, 86'400'000'000'000},
          {4, 9, std::uint64_t{max_u32} + 2},
          {2, 3, max_u64 / 3 * 2},
          {2, 2, max_u64}};
}

}  // namespace perdure::test
