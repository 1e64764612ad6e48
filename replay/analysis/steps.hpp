#pragma once

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/analysis/latencies.hpp"
#include "replay/analysis/reading.hpp"

namespace perdure::detail {

/// One attempt that is worth a closer look.
struct NotedAttempt {
  std::string task;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::string error;
};

/// The attempts at the steps of one name.
struct StepStats {
  std::string name;
  /// Those that ended.
  std::uint64_t attempts = 0;
  std::uint64_t failures = 0;
  /// Of the failures.
  std::uint64_t timeouts = 0;
  std::uint64_t retried = 0;
  std::uint64_t unfinished = 0;
  /// Those whose end may lie in a gap of the trace.
  std::uint64_t ends_lost = 0;
  /// Of the attempts that ended, failed ones too.
  Latencies latencies;
  std::optional<NotedAttempt> slowest, first_failure, last_failure, last_unfinished;
};

struct StepsReport {
  /// The most total time first.
  std::vector<StepStats> steps;
  Flaws flaws;
};

/// Throws `Errc::invalid_argument` if the traces have no event type for steps.
StepsReport analyse_steps(const replay::TraceSet& traces, replay::ReadOptions options);

}  // namespace perdure::detail
