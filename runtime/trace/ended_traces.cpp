#include "runtime/trace/ended_traces.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "runtime/trace/disk_cap.hpp"
#include "runtime/trace/trace_directory.hpp"
#include "schema/base/text.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

struct EndedTrace {
  /// To the second, from its name.
  std::string started;
  fs::file_time_type last_written = fs::file_time_type::min();
  std::vector<TraceRemoval> steps{};
};

bool has_no_recorder(const fs::path& directory) {
  const int descriptor = ::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool unmarked = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
  close(descriptor);
  return unmarked;
}

/// The recorders of other formats may not mark their traces, and so may still be running.
bool has_another_format(const fs::path& metadata) {
  const std::string ours = concat(metadata_signature, trace_format_version, ';');
  std::string start(ours.size(), '\0');
  std::ifstream{metadata, std::ios::binary}.read(start.data(), std::ssize(start));
  return fs::exists(metadata) && start != ours;
}

/// Threads' segments go one at a time, in the order that they were closed. Then the rest goes, and
/// the metadata first of all, without which the directory is no trace.
EndedTrace plan_removal(const fs::path& directory) {
  const std::string name = directory.filename();
  EndedTrace trace{name.substr(0, name.find('-'))};
  TraceRemoval rest{{directory / "metadata"}};
  // By tracefile, and by the time at which they begin.
  std::map<std::uint64_t, std::multimap<std::uint64_t, TraceRemoval>> segments;
  for (const fs::directory_entry& file : fs::directory_iterator{directory}) {
    const std::string file_name = file.path().filename();
    if (!is_trace_file_name(file_name) || !fs::is_regular_file(file.symlink_status())) continue;
    const std::uint64_t bytes = DiskCap::counted_bytes(file.file_size());
    trace.last_written = std::max(trace.last_written, file.last_write_time());
    rest.paths.push_back(file);
    rest.bytes += bytes;
    if (PacketHeader first;
        file_name.starts_with("thread") && std::ifstream{file.path(), std::ios::binary}.read(
                                               reinterpret_cast<char*>(&first), sizeof first)) {
      segments[first.tracefile].emplace(first.begin_cycles, TraceRemoval{{file}, bytes});
    }
  }

  std::multimap<std::uint64_t, TraceRemoval> closed;
  for (auto& [tracefile, series] : segments) {
    for (auto segment = series.begin(); std::next(segment) != series.end(); ++segment) {
      rest.bytes -= segment->second.bytes;
      closed.emplace(std::next(segment)->first, std::move(segment->second));
    }
  }
  for (auto& [cycles, segment] : closed) trace.steps.push_back(std::move(segment));
  rest.paths.push_back(directory);
  trace.steps.push_back(std::move(rest));
  return trace;
}

}  // namespace

void mark_trace_live(int directory) noexcept {
  // Where locks fail, so does `has_no_recorder`.
  TEMP_FAILURE_RETRY(flock(directory, LOCK_EX));
}

std::vector<TraceRemoval> ended_traces(const fs::path& folder) {
  std::vector<EndedTrace> traces;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& directory = entry->path();
    if (!is_trace_directory_name(directory.filename())) continue;
    try {
      // A recorder marks its directory before it makes any file, so an empty one may be starting.
      if (!fs::is_empty(directory) && has_no_recorder(directory) &&
          !has_another_format(directory / "metadata")) {
        traces.push_back(plan_removal(directory));
      }
    } catch (const fs::filesystem_error&) {
      // It is unreadable, or another process is removing it.
    }
  }
  std::ranges::sort(traces, {}, [](const EndedTrace& trace) {
    return std::tie(trace.started, trace.last_written);
  });

  std::vector<TraceRemoval> steps;
  for (EndedTrace& trace : traces) std::ranges::move(trace.steps, std::back_inserter(steps));
  return steps;
}

}  // namespace perdure::detail
