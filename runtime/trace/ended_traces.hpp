#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace perdure::detail {

/// Files and empty directories to remove in this order. What a kill leaves of them stays readable.
struct TraceRemoval {
  std::vector<std::filesystem::path> paths;
  std::uint64_t bytes = 0;
};

/// Tells `ended_traces`, in any process, that the directory's trace is being recorded. It lasts
/// until the descriptor is closed, however its process ends.
void mark_trace_live(int directory) noexcept;

/// The steps that remove the traces in `folder` whose recorders have ended, the oldest events
/// first. It leaves out whatever it cannot read, and all that does not have a name from a recorder.
std::vector<TraceRemoval> ended_traces(const std::filesystem::path& folder);

}  // namespace perdure::detail
