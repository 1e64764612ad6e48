#pragma once

#include <perdure/features.hpp>

#include <algorithm>
#include <cstdint>

#include "gpu/common/core.hpp"
#include "gpu/common/host.hpp"

namespace perdure::detail {

/// Throws unless `grid` is valid, and its cells and one scratch table fit in memory. Returns how
/// many bytes that leaves.
std::uint64_t check_grid(const Grid& grid, std::size_t bytes_per_slot);

/// The output while it is being built, into which the backends empty their scratch tables.
class Totals {
 public:
  /// `grid` has passed `check_grid`. Up to `threads` threads work on a large one.
  Totals(const Grid& grid, unsigned threads);

  [[nodiscard]] const SlotMap& map() const { return map_; }

  /// Fills the cells' memory, if that is still to do. It takes a while, so call it when other work
  /// can go on meanwhile; otherwise it is done when the cells are first needed.
  void make_cells(unsigned threads);

  void add(std::uint32_t slot, const Sums& sums);

  /// Adds `sums_at(slot)` for every slot, calling it from several threads.
  template <class SumsAt>
  void add_table(const SumsAt& sums_at);

  /// `n_events` is how many events the sums stand for, dropped ones included.
  Features finish(std::uint64_t n_events);

 private:
  FeatureCell& cell(std::uint32_t row, std::uint32_t column) {
    return features_.cells[std::size_t{column} * map_.grid.n_windows + row];
  }

  SlotMap map_;
  unsigned threads_;
  Features features_;
};

template <class SumsAt>
void Totals::add_table(const SumsAt& sums_at) {
  make_cells(threads_);
  const auto n_rows = map_.grid.n_windows;
  const auto n_columns = map_.grid.n_entities;

  // The cells are the table's transpose, so go in tiles that keep both sides in the cache.
  constexpr std::uint32_t tile_side = 64;
  constexpr std::size_t tiles_per_chunk = 32;
  const std::size_t across = (n_columns + tile_side - 1) / tile_side;
  const std::size_t down = (n_rows + tile_side - 1) / tile_side;
  const auto add_tile = [&](std::size_t tile) {
    const auto top = static_cast<std::uint32_t>(tile / across * tile_side);
    const auto left = static_cast<std::uint32_t>(tile % across * tile_side);
    const auto bottom = std::min(top + tile_side, n_rows);
    const auto right = std::min(left + tile_side, n_columns);
    for (auto column = left; column < right; ++column) {
      for (auto row = top; row < bottom; ++row) {
        add_saturating(cell(row, column), sums_at(map_.slot(row, column)));
      }
    }
  };
  for_each_chunk(across * down, tiles_per_chunk, threads_, [&](unsigned, auto begin, auto end) {
    for (auto tile = begin; tile < end; ++tile) add_tile(tile);
  });

  const auto add_outside = [&](std::uint32_t slot) { add(slot, sums_at(slot)); };
  for (std::uint32_t row = 0; row < n_rows; ++row) add_outside(map_.slot(row, n_columns));
  for (std::uint32_t column = 0; column <= n_columns; ++column) {
    add_outside(map_.slot(n_rows, column));
  }
}

}  // namespace perdure::detail
