#pragma once

#include <perdure/owner.hpp>
#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

#include "replay/analysis/reading.hpp"

namespace perdure::detail {

/// An event, by the fields that the runtime's events share and that a service's may have too. What
/// the event lacks is 0 or empty. Valid during the call that it is given to.
struct Activity {
  /// The event's type, such as `task:step`.
  std::string_view type;
  /// The `task:step_started` of an attempt with no end is gone by then, so it has none.
  const replay::Event* event = nullptr;
  const replay::Trace* trace = nullptr;
  std::uint64_t end_ns = 0;
  /// None too if it is negative or oversized.
  std::optional<std::uint64_t> duration_ns{};
  Owner owner{};
  std::optional<std::string_view> task{};
  std::string_view name{};
  std::string_view outcome{};
  std::string_view error{};
  std::uint64_t attempt = 0;
  bool failed = false;
  bool timed_out = false;
  /// A step's attempt with no end, which started before a gap that may have taken it. It is an
  /// instant at its start, though delivered at the end of its trace.
  bool end_lost = false;

  [[nodiscard]] bool is_step() const { return type == "task:step"; }
  /// A step's attempt that started, and whose trace ends before it does. It lasts until that end.
  [[nodiscard]] bool is_unfinished() const { return event == nullptr && !end_lost; }
  [[nodiscard]] std::uint64_t start_ns() const { return end_ns - duration_ns.value_or(0); }
};

class ActivitySink {
 public:
  virtual ~ActivitySink() = default;
  virtual void add(const Activity& activity) = 0;
  /// After the last activity of a trace that ends within the times that were asked for.
  virtual void end_trace(const replay::Trace& /*trace*/) {}
};

/// Delivers the selected events in the order of their ends. A step's start is no activity of its
/// own. It holds the attempts that are in progress, and nothing else that grows.
Flaws read_activities(const replay::TraceSet& traces, replay::ReadOptions options,
                      ActivitySink& sink);

}  // namespace perdure::detail
