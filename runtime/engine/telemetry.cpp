#include "runtime/engine/telemetry.hpp"

namespace perdure {

std::string_view to_string(RuntimeEvent::Kind kind) {
  constexpr std::array names{"log",
                             "snapshot_taken",
                             "snapshot_refused",
                             "recovered_from_snapshot",
                             "recovered_from_journal",
                             "step_retried",
                             "signal_rejected",
                             "evicted",
                             "diverged",
                             "ended",
                             "lease_lost",
                             "store_unavailable",
                             "store_available",
                             "trace_unavailable",
                             "input_unreadable",
                             "unsafe_state"};
  return names.at(static_cast<std::size_t>(kind));
}

namespace detail {

void Telemetry::emit(RuntimeEvent::Kind kind, std::string_view task_id, std::string_view task_name,
                     std::string_view detail) noexcept {
  ++emitted_.at(static_cast<std::size_t>(kind));
  if (!hook_) return;
  try {
    hook_({kind, std::string{task_id}, std::string{task_name}, std::string{detail}});
  } catch (...) {
    // A hook only watches.
  }
}

RuntimeCounters Telemetry::counters() const {
  using enum RuntimeEvent::Kind;
  const auto count = [&](RuntimeEvent::Kind kind) {
    return emitted_.at(static_cast<std::size_t>(kind)).load();
  };
  return {.tasks_started = tasks_started,
          .tasks_ended = count(ended),
          .tasks_diverged = count(diverged),
          .step_attempts = step_attempts,
          .step_retries = count(step_retried),
          .snapshots_taken = count(snapshot_taken),
          .snapshots_refused = count(snapshot_refused),
          .recoveries_from_snapshot = count(recovered_from_snapshot),
          .recoveries_from_journal = count(recovered_from_journal),
          .evictions = count(evicted),
          .commits = commits,
          .ready_tasks = ready_tasks};
}

}  // namespace detail

}  // namespace perdure
