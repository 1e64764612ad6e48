#pragma once

#include <perdure/compact_event.hpp>

#include <cstdint>
#include <vector>

namespace perdure {

/// The cells that events are counted in. An event's window is `ts_ns / window_size_ns`.
struct Grid {
  static constexpr std::uint64_t max_cells = 1'000'000'000;

  std::uint32_t n_entities = 0;
  std::uint32_t n_windows = 0;
  std::uint64_t window_size_ns = 0;

  [[nodiscard]] constexpr std::uint64_t n_cells() const {
    return std::uint64_t{n_entities} * n_windows;
  }

  friend bool operator==(const Grid&, const Grid&) = default;
};

/// The events outside the grid, by which of their coordinates was too large.
struct DroppedEvents {
  std::uint64_t entity_only = 0;
  std::uint64_t window_only = 0;
  std::uint64_t both = 0;

  [[nodiscard]] constexpr std::uint64_t total() const { return entity_only + window_only + both; }

  friend bool operator==(const DroppedEvents&, const DroppedEvents&) = default;
};

/// The feature kernel's output, which depends on neither the events' order nor the backend.
struct Features {
  Grid grid;
  /// Every cell, empty ones too, at index `entity_id * grid.n_windows + window_idx`.
  std::vector<FeatureCell> cells;
  std::uint64_t events_kept = 0;
  DroppedEvents events_dropped;

  friend bool operator==(const Features&, const Features&) = default;
};

}  // namespace perdure
