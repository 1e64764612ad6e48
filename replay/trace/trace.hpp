#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "replay/trace/clock_map.hpp"
#include "replay/trace/event_layout.hpp"
#include "replay/trace/tracefile.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {

/// One process's trace, as far as it had been written when it was opened. It holds the packets'
/// headers and the clock samples, but no other events and no open file.
class Trace {
 public:
  explicit Trace(const std::filesystem::path& directory);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] const TraceDescription& description() const { return description_; }
  [[nodiscard]] std::span<const Tracefile> tracefiles() const { return tracefiles_; }
  [[nodiscard]] const ClockMap& clock() const { return clock_; }

  /// Null if the trace has no event type of that id.
  [[nodiscard]] const EventLayout* layout(std::size_t id) const {
    if (id >= layouts_.size()) return nullptr;
    const std::optional<EventLayout>& known = layouts_[id];
    return known ? &*known : nullptr;
  }

 private:
  void read_control_events();

  std::filesystem::path directory_;
  std::vector<Tracefile> tracefiles_;
  TraceDescription description_;
  ClockMap clock_;
  std::vector<std::optional<EventLayout>> layouts_;
};

using Traces = std::vector<std::unique_ptr<const Trace>>;

/// The trace at `path`, or all those below it outside hidden folders, ordered by id so that their
/// names and places make no difference. Throws `Error` if there is none, or if one is unreadable.
Traces open_traces(const std::filesystem::path& path);

}  // namespace perdure::detail
