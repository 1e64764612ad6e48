#pragma once

#include <perdure/features.hpp>

#include <cstdint>
#include <optional>

#include "replay/source/event_source.hpp"

namespace perdure::detail {

/// The parts of a grid that the user gave.
struct GridRequest {
  std::optional<std::uint32_t> n_entities;
  std::optional<std::uint32_t> n_windows;
  std::optional<std::uint64_t> window_size_ns;

  [[nodiscard]] bool is_complete() const { return n_entities && n_windows && window_size_ns; }
};

/// Keeps what was given, even a 0, and chooses the rest to cover `extent`. A chosen window size is
/// round, such as 50 ms or 15 minutes. Throws `Errc::limit_exceeded` if no grid can do it.
Grid covering_grid(const GridRequest& request, const EventExtent& extent);

}  // namespace perdure::detail
