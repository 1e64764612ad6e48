#pragma once

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace perdure::detail {

/// What a trace says of its process. What it does not say is 0 or empty.
struct TracedProcess {
  std::uint64_t pid = 0;
  std::string executable;
  std::string build_id;
  /// Where the executable was in memory.
  std::uint64_t load_address = 0;
  std::uint64_t load_end = 0;
  /// The recorder ended the trace. Otherwise the process was killed, or is still running.
  bool closed = false;
};

/// By `Trace::index`. Reads only the control tracefiles, and passes over damage.
std::vector<TracedProcess> find_processes(const replay::TraceSet& traces);

/// Who is who in a set of traces. Events that need these names may come before those that give
/// them, so finding them is a pass of its own.
struct Survey {
  /// By `Trace::index`.
  std::vector<TracedProcess> processes;
  /// Each task's id, by owner cookie.
  std::unordered_map<std::uint64_t, std::string> task_ids;
  /// The name that each task was defined under, by id.
  std::unordered_map<std::string, std::string> task_names;
};

/// Passes over damage, which the pass that follows will meet too.
Survey survey_of(const replay::TraceSet& traces, const replay::ProgressCallback& progress);

}  // namespace perdure::detail
