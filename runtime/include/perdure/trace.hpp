#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

namespace perdure {

namespace detail {
class Recording;
}

struct TraceOptions {
  /// Also record every allocation span, with its duration. An `AllocationSink` still gets them.
  bool allocations = false;

  /// The most disk that this trace may take, together with the folder's traces whose recorders had
  /// ended when it began. Their oldest segments are deleted to make room. At least 1 MiB, or 0 for
  /// no cap.
  std::uint64_t max_bytes = 0;
};

/// Records what the coroutines of every thread do, and the events of every `TraceFacility`, as a
/// CTF 1.8 trace, for as long as it exists.
///
/// The trace can be read at any moment, and keeps every recorded event if the process is killed.
/// Events that cannot be written, as on a full disk, are counted and dropped. The child of a `fork`
/// records nothing until it makes a recorder of its own.
class TraceRecorder {
 public:
  /// Starts a trace with a name of its own inside `folder`, which is created if need be.
  ///
  /// Throws `Error` with `Errc::invalid_state` if this process is recording already, with
  /// `Errc::invalid_argument` if the cap is too small, and with `Errc::io` if the trace cannot be
  /// created.
  explicit TraceRecorder(const std::filesystem::path& folder, const TraceOptions& options = {});

  /// Waits for events being written, and closes the trace. Other threads may keep running.
  ~TraceRecorder();
  TraceRecorder(const TraceRecorder&) = delete;
  TraceRecorder& operator=(const TraceRecorder&) = delete;

  /// The trace's own directory.
  [[nodiscard]] const std::filesystem::path& path() const noexcept;

  /// How many events have been dropped so far. Any thread may ask.
  [[nodiscard]] std::uint64_t events_lost() const noexcept;

 private:
  std::unique_ptr<detail::Recording> recording_;
};

}  // namespace perdure
