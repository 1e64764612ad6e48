#pragma once

// Two views of a folder of traces: perdure's reader's, and babeltrace2's.

#include <perdure/compact_event.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "replay/trace/projection.hpp"

namespace perdure::test {

struct ReadEvent {
  std::uint64_t unix_ns = 0;
  std::uint64_t thread_id = 0;
  std::map<std::string, std::string> fields;
};

/// The events of one type, in time order.
std::vector<ReadEvent> read_events(const std::filesystem::path& path, std::string_view type);

/// One line for each event, sorted. These two agree if both readers see the same.
std::vector<std::string> lines_from_perdure(const std::filesystem::path& path);
std::vector<std::string> lines_from_babeltrace(const std::filesystem::path& path);

/// The sum of the losses that babeltrace2 warns of.
std::uint64_t discarded_by_babeltrace(const std::filesystem::path& path);

struct Projected {
  detail::EventExtent extent;
  std::vector<CompactEvent> events;
  detail::SourceSummary summary;
  /// Those that are not 0.
  std::map<std::string, std::uint64_t> losses;
};

/// Throws at damage, like `read_events`.
Projected project(const std::filesystem::path& path, const detail::ProjectionOptions& options = {});

}  // namespace perdure::test
