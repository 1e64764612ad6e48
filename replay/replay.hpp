#pragma once

#include <perdure/feature_kernel.hpp>

#include <filesystem>
#include <optional>
#include <string>

#include "replay/report/report.hpp"
#include "replay/source/covering_grid.hpp"
#include "replay/source/event_file.hpp"
#include "replay/trace/projection.hpp"

namespace perdure::detail {

struct ReplayOptions {
  /// A trace, a folder of traces, or a file of events.
  std::filesystem::path input;
  /// For a file; by default, what its name says.
  std::optional<EventFormat> format;
  /// For traces.
  ProjectionOptions projection;
  GridRequest grid;
  Backend backend = Backend::automatic;
  bool hash = true;
  /// The events' SHA-256 in lowercase hex, or empty. It needs `hash`.
  std::string expected_hash;
  /// For traces.
  replay::ProgressCallback progress;
};

/// Runs the input through the feature kernel. Throws `Error`: `hash_mismatch`, `invalid_argument`
/// for options that do not suit the input, and what the source or the kernel throws. Of a damaged
/// trace it reports what can be read, and leaves the error in `SourceSummary::damage`.
Report replay(const ReplayOptions& options);

}  // namespace perdure::detail
