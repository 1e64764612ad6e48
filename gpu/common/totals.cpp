#include "gpu/common/totals.hpp"

#include <perdure/error.hpp>

#include <string>
#include <utility>

#include "schema/base/available_memory.hpp"

namespace perdure::detail {
namespace {

[[noreturn]] void refuse(Errc code, const Grid& grid, const std::string& reason) {
  throw Error{code, "cannot use a grid of " + std::to_string(grid.n_entities) + " entities by " +
                        std::to_string(grid.n_windows) + " windows: " + reason};
}

std::string mebibytes(std::uint64_t bytes) { return std::to_string(bytes >> 20) + " MiB"; }

}  // namespace

std::uint64_t check_grid(const Grid& grid, std::size_t bytes_per_slot) {
  if (grid.window_size_ns == 0) {
    refuse(Errc::invalid_argument, grid, "the window size is 0, and must be at least 1 ns");
  }
  if (grid.n_cells() == 0) {
    refuse(Errc::invalid_argument, grid, "it needs at least one entity and one window");
  }
  const std::string remedy = "; use fewer entities, or fewer and longer windows";
  if (grid.n_cells() > Grid::max_cells) {
    refuse(Errc::limit_exceeded, grid,
           "it is too large for memory, with " + std::to_string(grid.n_cells()) +
               " cells where the limit is " + std::to_string(Grid::max_cells) + remedy);
  }
  const auto needed =
      grid.n_cells() * sizeof(FeatureCell) + SlotMap{grid}.n_slots() * bytes_per_slot;
  const auto available = available_memory_bytes();
  if (needed > available) {
    refuse(Errc::limit_exceeded, grid,
           "it is too large for memory, needing " + mebibytes(needed) + " where " +
               mebibytes(available) + " is available" + remedy);
  }
  return available - needed;
}

Totals::Totals(const Grid& grid, unsigned threads) : map_(grid), threads_(threads) {
  features_.grid = grid;
  features_.cells.reserve(grid.n_cells());
}

void Totals::make_cells(unsigned threads) {
  auto& cells = features_.cells;
  if (!cells.empty()) return;
  const auto& grid = map_.grid;
  prefault({reinterpret_cast<std::byte*>(cells.data()), grid.n_cells() * sizeof(FeatureCell)},
           threads);
  for (std::uint32_t entity = 0; entity < grid.n_entities; ++entity) {
    for (std::uint32_t window = 0; window < grid.n_windows; ++window) {
      auto& added = cells.emplace_back();
      added.window_idx = window;
      added.entity_id = entity;
    }
  }
}

void Totals::add(std::uint32_t slot, const Sums& sums) {
  const auto row = slot / map_.row_size();
  const auto column = slot % map_.row_size();
  const bool window_outside = row == map_.grid.n_windows;
  const bool entity_outside = column == map_.grid.n_entities;
  auto& dropped = features_.events_dropped;
  if (window_outside) {
    (entity_outside ? dropped.both : dropped.window_only) += sums.events;
  } else if (entity_outside) {
    dropped.entity_only += sums.events;
  } else {
    make_cells(threads_);
    add_saturating(cell(row, column), sums);
  }
}

Features Totals::finish(std::uint64_t n_events) {
  make_cells(threads_);
  features_.events_kept = n_events - features_.events_dropped.total();
  return std::move(features_);
}

}  // namespace perdure::detail
