#pragma once

#include <perdure/trace_reader.hpp>

#include <filesystem>
#include <memory>
#include <vector>

#include "replay/trace/clock_map.hpp"
#include "replay/trace/damage.hpp"
#include "replay/trace/event_layout.hpp"
#include "replay/trace/tracefile.hpp"

namespace perdure::detail {

/// A trace, and what reading its events needs. Its parts point to each other, so it does not move.
struct OpenTrace {
  explicit OpenTrace(const NominalClock& nominal) : clock(nominal) {}
  OpenTrace(const OpenTrace&) = delete;
  OpenTrace& operator=(const OpenTrace&) = delete;

  replay::Trace trace;
  bool is_converted = false;
  ClockMap clock;
  /// In the order of `trace.tracefiles`.
  std::vector<TracefileIndex> tracefiles;
  /// By event type id.
  std::vector<EventLayout> layouts;
};

/// What a `replay::TraceSet` holds.
struct OpenTraces {
  std::filesystem::path folder;
  std::vector<std::unique_ptr<OpenTrace>> all;
  std::vector<const replay::Trace*> traces;
  std::vector<const replay::EventType*> event_types;
  DamageLog damage;
};

/// The folder if it is a trace, or else the traces below it, by name. Throws `filesystem_error`.
std::vector<std::filesystem::path> find_traces(const std::filesystem::path& folder);

/// Opens the trace of any producer. Throws `Error` if its metadata is unreadable, and puts other
/// damage in the log.
std::unique_ptr<OpenTrace> open_trace(const std::filesystem::path& directory, DamageLog& damage,
                                      const replay::ProgressCallback& progress);

/// The files that hold a trace's packets, by name.
std::vector<std::filesystem::path> data_files_in(const std::filesystem::path& directory);

}  // namespace perdure::detail
