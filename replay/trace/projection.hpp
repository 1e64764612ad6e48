#pragma once

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "replay/source/event_source.hpp"

namespace perdure::detail {

/// Which events of a trace become compact events, and how. An empty string means the default.
///
/// The runtime's timed events have defaults for all three fields: `task:step`,
/// `coroutine:run_slice`, `coroutine:snapshot` and `coroutine:resume` go by name, and
/// `allocation:span` by owner cookie. Any other event is by default one entity, with no latency and
/// no errors.
struct ProjectionOptions {
  /// A name or a pattern. By default `task:step` and `coroutine:run_slice`.
  std::string event;
  /// An integer, enum or string field. Its values are numbered from 0 in ascending order.
  std::string entity;
  /// An integer or real field, taken as microseconds.
  std::string latency_us;
  /// An integer or enum field that is not zero for an error.
  std::string error;
  /// The Unix time of `ts_ns` 0. By default, that of the first projected event.
  std::optional<std::uint64_t> origin_ns;
};

/// The events of the trace at `path`, or of all the traces below it, merged in time order. A trace
/// that is still being recorded is read as far as it had come by this call. Damage that leaves
/// something to read goes into the source's summary.
///
/// Throws what `replay::TraceSet` throws, and `Errc::invalid_argument` for an unknown event or
/// field, listing those that exist.
std::unique_ptr<EventSource> open_trace_source(const std::filesystem::path& path,
                                               const ProjectionOptions& options,
                                               const replay::ProgressCallback& progress = {});

}  // namespace perdure::detail
