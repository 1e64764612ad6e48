#pragma once

#include <perdure/feature_kernel.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "gpu/common/core.hpp"
#include "replay/source/event_source.hpp"

namespace perdure::detail {

/// SHA-256 digests in lowercase hex.
struct Hashes {
  /// Of the compact events in input order, dropped ones included.
  std::string projection;
  /// Of the cells in output order.
  std::string features;
};

/// The outcome of a replay.
struct Report {
  SourceSummary source;
  Features features;
  KernelInfo kernel;
  std::optional<Hashes> hashes;

  [[nodiscard]] std::uint64_t n_events() const {
    return features.events_kept + features.events_dropped.total();
  }

  [[nodiscard]] std::string_view backend_name() const {
    return kernel.backend == Backend::cuda ? "cuda" : "cpu";
  }

  [[nodiscard]] std::span<const FeatureCell> cells_of(std::uint32_t entity) const {
    const std::size_t n_windows = features.grid.n_windows;
    return std::span{features.cells}.subspan(entity * n_windows, n_windows);
  }

  /// Empty for an entity that has none.
  [[nodiscard]] std::string_view name_of(std::uint32_t entity) const {
    if (entity >= source.entity_names.size()) return {};
    return source.entity_names[entity];
  }
};

/// The latency stops at its maximum, as a cell's does.
inline Sums sum_of(std::span<const FeatureCell> cells) {
  Sums sums;
  for (const auto& cell : cells) {
    sums.events += cell.event_count;
    sums.errors += cell.error_count;
    sums.latency_us = saturating_add(sums.latency_us, cell.sum_latency_us);
  }
  return sums;
}

/// A few lines for people: the counts, the losses, the grid, the backend and the hashes.
std::string to_summary(const Report& report);

/// The summary and the features. Its length is bounded, and it says what it leaves out.
std::string to_table(const Report& report);

/// Everything but the cells.
std::string to_json(const Report& report);

/// A row for every cell, given to `write` a piece at a time.
void write_csv(const Report& report, const std::function<void(std::string_view)>& write);

/// One page that needs no other file, with a heat map of the cells, under the title `input`. Throws
/// `Errc::limit_exceeded`, before it writes, if a browser could not hold the cells.
void write_html(const Report& report, std::string_view input,
                const std::function<void(std::string_view)>& write);

}  // namespace perdure::detail
