#include "runtime/trace/task_events.hpp"

#include <perdure/facility.hpp>

#include "runtime/trace/clock.hpp"

namespace perdure::detail {

PERDURE_TRACE_ENUM(RecoveryRoute, start, snapshot, journal);
PERDURE_TRACE_ENUM(AttemptOutcome, succeeded, will_retry, failed);
PERDURE_TRACE_ENUM(TaskEnding, succeeded, failed, cancelled, continued, diverged);

namespace {

using std::string_view;
using std::uint32_t;
using std::uint64_t;

struct SubmittedEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  string_view task;
  string_view name;
};
PERDURE_TRACE_STRUCT(SubmittedEvent, owner_cookie, generation, task, name);

struct RecoveredEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t duration_ns;
  RecoveryRoute route;
  uint64_t entries;
  string_view task;
  string_view name;
  string_view reason;
};
PERDURE_TRACE_STRUCT(RecoveredEvent, owner_cookie, generation, duration_ns, route, entries, task,
                     name, reason);

struct StepStartedEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t sequence;
  uint32_t attempt;
  string_view task;
  string_view name;
};
PERDURE_TRACE_STRUCT(StepStartedEvent, owner_cookie, generation, sequence, attempt, task, name);

struct StepEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t duration_ns;
  uint64_t sequence;
  uint32_t attempt;
  AttemptOutcome outcome;
  bool timed_out;
  bool failed;
  string_view task;
  string_view name;
  string_view error;
};
PERDURE_TRACE_STRUCT(StepEvent, owner_cookie, generation, duration_ns, sequence, attempt, outcome,
                     timed_out, failed, task, name, error);

struct TimerEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t sequence;
  std::int64_t due_ns;
  bool fired;
  string_view task;
};
PERDURE_TRACE_STRUCT(TimerEvent, owner_cookie, generation, sequence, due_ns, fired, task);

struct SignalEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  bool received;
  string_view task;
  string_view name;
};
PERDURE_TRACE_STRUCT(SignalEvent, owner_cookie, generation, received, task, name);

struct CancelledEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  string_view task;
};
PERDURE_TRACE_STRUCT(CancelledEvent, owner_cookie, generation, task);

struct EvictedEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t bytes;
  string_view task;
};
PERDURE_TRACE_STRUCT(EvictedEvent, owner_cookie, generation, bytes, task);

struct EndedEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  TaskEnding outcome;
  bool failed;
  string_view task;
  string_view name;
};
PERDURE_TRACE_STRUCT(EndedEvent, owner_cookie, generation, outcome, failed, task, name);

// Constructed before the service's globals, one of which may be a recorder.
using TaskFacility =
    TraceFacility<SubmittedEvent, RecoveredEvent, StepStartedEvent, StepEvent, TimerEvent,
                  SignalEvent, CancelledEvent, EvictedEvent, EndedEvent>;
[[gnu::init_priority(200)]] const TaskFacility task_facility =
    FacilityAccess::declare<TaskFacility>(ReservedIds::task, "task", "submitted", "recovered",
                                          "step_started", "step", "timer", "signal", "cancelled",
                                          "evicted", "ended");

}  // namespace

void record_task_submitted(string_view task, Owner owner, string_view name) noexcept {
  task_facility.record(SubmittedEvent{{owner.cookie}, owner.generation, task, name});
}

void record_task_recovered(string_view task, Owner owner, string_view name, uint64_t start_cycles,
                           RecoveryRoute route, uint64_t entries, string_view reason) noexcept {
  task_facility.record(RecoveredEvent{{owner.cookie},
                                      owner.generation,
                                      ns_since(start_cycles),
                                      route,
                                      entries,
                                      task,
                                      name,
                                      reason});
}

void record_task_step_started(string_view task, Owner owner, const TracedAttempt& step) noexcept {
  task_facility.record(StepStartedEvent{
      {owner.cookie}, owner.generation, step.sequence, step.attempt, task, step.name});
}

void record_task_step(string_view task, Owner owner, const TracedAttempt& step,
                      uint64_t start_cycles, AttemptOutcome outcome, bool timed_out,
                      string_view error) noexcept {
  task_facility.record(StepEvent{{owner.cookie},
                                 owner.generation,
                                 ns_since(start_cycles),
                                 step.sequence,
                                 step.attempt,
                                 outcome,
                                 timed_out,
                                 outcome != AttemptOutcome::succeeded,
                                 task,
                                 step.name,
                                 error});
}

void record_task_timer(string_view task, Owner owner, uint64_t sequence, std::int64_t due_ns,
                       bool fired) noexcept {
  task_facility.record(TimerEvent{{owner.cookie}, owner.generation, sequence, due_ns, fired, task});
}

void record_task_signal(string_view task, Owner owner, string_view name, bool received) noexcept {
  task_facility.record(SignalEvent{{owner.cookie}, owner.generation, received, task, name});
}

void record_task_cancelled(string_view task, Owner owner) noexcept {
  task_facility.record(CancelledEvent{{owner.cookie}, owner.generation, task});
}

void record_task_evicted(string_view task, Owner owner, uint64_t bytes) noexcept {
  task_facility.record(EvictedEvent{{owner.cookie}, owner.generation, bytes, task});
}

void record_task_ended(string_view task, Owner owner, string_view name,
                       TaskEnding outcome) noexcept {
  task_facility.record(EndedEvent{{owner.cookie},
                                  owner.generation,
                                  outcome,
                                  outcome == TaskEnding::failed || outcome == TaskEnding::diverged,
                                  task,
                                  name});
}

}  // namespace perdure::detail
