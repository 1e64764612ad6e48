#pragma once

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "replay/trace/event_projection.hpp"
#include "replay/trace/event_spool.hpp"

namespace perdure::detail {

/// The compact events of one span of time. Their times are Unix times, and their entities have
/// provisional numbers. Slices share nothing, so each can be made by a thread of its own.
struct ProjectedSlice {
  EventSpool spool;
  EntityTable entities;
  /// What the events are, in the plural.
  std::set<std::string> event_kinds;

  std::uint64_t events = 0;
  std::uint64_t first_ns = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t last_ns = 0;

  std::uint64_t before_origin = 0;
  std::uint64_t field_missing = 0;
  ClampedLatencies clamped;
  std::optional<Error> damage;
};

/// Projects the events of `types` in consecutive slices, on several threads if the traces are
/// large. Together the slices always have the same events in the same order. Throws
/// `Errc::invalid_argument` if the fields in `options` suit none of the types.
std::vector<ProjectedSlice> project_slices(const replay::TraceSet& traces,
                                           const std::vector<const replay::EventType*>& types,
                                           const ProjectionOptions& options,
                                           const replay::ProgressCallback& progress);

}  // namespace perdure::detail
