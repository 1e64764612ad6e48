#pragma once

// The events of a task's life, under the same terms as those of events.hpp. `task` is the task's
// id. Its run slices and snapshots are its coroutine's events, which have the same owner.

#include <perdure/owner.hpp>

#include <cstdint>
#include <string_view>

#include "runtime/trace/events.hpp"

namespace perdure::detail {

/// Where a task's state came from when a process took it up.
enum class RecoveryRoute : std::uint8_t { start, snapshot, journal };

enum class AttemptOutcome : std::uint8_t { succeeded, will_retry, failed };

enum class TaskEnding : std::uint8_t { succeeded, failed, cancelled, continued, diverged };

/// One attempt at a step.
struct TracedAttempt {
  std::string_view name;
  /// The step's place in the journal.
  std::uint64_t sequence = 0;
  std::uint32_t attempt = 0;
};

void record_task_submitted(std::string_view task, Owner owner, std::string_view name) noexcept;

/// `entries` of the journal were applied. `reason` says why no snapshot was used, or is empty.
void record_task_recovered(std::string_view task, Owner owner, std::string_view name,
                           std::uint64_t start_cycles, RecoveryRoute route, std::uint64_t entries,
                           std::string_view reason) noexcept;

/// Shows an attempt even if the process is killed before its end.
void record_task_step_started(std::string_view task, Owner owner,
                              const TracedAttempt& step) noexcept;

/// At the attempt's end. The event is `failed` unless the attempt succeeded.
void record_task_step(std::string_view task, Owner owner, const TracedAttempt& step,
                      std::uint64_t start_cycles, AttemptOutcome outcome, bool timed_out,
                      std::string_view error) noexcept;

/// Once when the timer is set, and again when it has `fired`. `due_ns` is Unix time.
void record_task_timer(std::string_view task, Owner owner, std::uint64_t sequence,
                       std::int64_t due_ns, bool fired) noexcept;

/// Once when the signal is sent, and again when the task has `received` it.
void record_task_signal(std::string_view task, Owner owner, std::string_view name,
                        bool received) noexcept;

void record_task_cancelled(std::string_view task, Owner owner) noexcept;

void record_task_evicted(std::string_view task, Owner owner, std::uint64_t bytes) noexcept;

/// The event is `failed` if the task failed or diverged.
void record_task_ended(std::string_view task, Owner owner, std::string_view name,
                       TaskEnding outcome) noexcept;

}  // namespace perdure::detail
