#include "runtime/trace/task_events.hpp"

#include <array>

#include "runtime/trace/event_type.hpp"
#include "runtime/trace/facilities.hpp"
#include "runtime/trace/recording.hpp"

namespace perdure::detail {

template <>
inline constexpr std::array enum_labels<RecoveryRoute>{"start", "snapshot", "journal"};
template <>
inline constexpr std::array enum_labels<AttemptOutcome>{"succeeded", "will_retry", "failed"};
template <>
inline constexpr std::array enum_labels<TaskEnding>{"succeeded", "failed", "cancelled", "continued",
                                                    "diverged"};

namespace {

using std::string_view;
using std::uint32_t;
using std::uint64_t;

constexpr EventType<Hex, uint64_t, string_view, string_view> task_submitted{
    48, "submitted", {"owner_cookie", "generation", "task", "name"}};
constexpr EventType<Hex, uint64_t, uint64_t, RecoveryRoute, uint64_t, string_view, string_view,
                    string_view>
    task_recovered{49,
                   "recovered",
                   {"owner_cookie", "generation", "duration_ns", "route", "entries", "task", "name",
                    "reason"}};
constexpr EventType<Hex, uint64_t, uint64_t, uint32_t, string_view, string_view> task_step_started{
    50, "step_started", {"owner_cookie", "generation", "sequence", "attempt", "task", "name"}};
constexpr EventType<Hex, uint64_t, uint64_t, uint64_t, uint32_t, AttemptOutcome, bool, bool,
                    string_view, string_view, string_view>
    task_step{51,
              "step",
              {"owner_cookie", "generation", "duration_ns", "sequence", "attempt", "outcome",
               "timed_out", "failed", "task", "name", "error"}};
constexpr EventType<Hex, uint64_t, uint64_t, std::int64_t, bool, string_view> task_timer{
    52, "timer", {"owner_cookie", "generation", "sequence", "due_ns", "fired", "task"}};
constexpr EventType<Hex, uint64_t, bool, string_view, string_view> task_signal{
    53, "signal", {"owner_cookie", "generation", "received", "task", "name"}};
constexpr EventType<Hex, uint64_t, string_view> task_cancelled{
    54, "cancelled", {"owner_cookie", "generation", "task"}};
constexpr EventType<Hex, uint64_t, uint64_t, string_view> task_evicted{
    55, "evicted", {"owner_cookie", "generation", "bytes", "task"}};
constexpr EventType<Hex, uint64_t, TaskEnding, bool, string_view, string_view> task_ended{
    56, "ended", {"owner_cookie", "generation", "outcome", "failed", "task", "name"}};

}  // namespace

Facility task_facility() {
  return describe_facility("task", task_submitted, task_recovered, task_step_started, task_step,
                           task_timer, task_signal, task_cancelled, task_evicted, task_ended);
}

void record_task_submitted(string_view task, Owner owner, string_view name) noexcept {
  if (EventScope scope; scope)
    scope.write(task_submitted, {owner.cookie}, owner.generation, task, name);
}

void record_task_recovered(string_view task, Owner owner, string_view name, uint64_t start_cycles,
                           RecoveryRoute route, uint64_t entries, string_view reason) noexcept {
  if (EventScope scope; scope)
    scope.write(task_recovered, {owner.cookie}, owner.generation, scope.ns_since(start_cycles),
                route, entries, task, name, reason);
}

void record_task_step_started(string_view task, Owner owner, const TracedAttempt& step) noexcept {
  if (EventScope scope; scope)
    scope.write(task_step_started, {owner.cookie}, owner.generation, step.sequence, step.attempt,
                task, step.name);
}

void record_task_step(string_view task, Owner owner, const TracedAttempt& step,
                      uint64_t start_cycles, AttemptOutcome outcome, bool timed_out,
                      string_view error) noexcept {
  if (EventScope scope; scope)
    scope.write(task_step, {owner.cookie}, owner.generation, scope.ns_since(start_cycles),
                step.sequence, step.attempt, outcome, timed_out,
                outcome != AttemptOutcome::succeeded, task, step.name, error);
}

void record_task_timer(string_view task, Owner owner, uint64_t sequence, std::int64_t due_ns,
                       bool fired) noexcept {
  if (EventScope scope; scope)
    scope.write(task_timer, {owner.cookie}, owner.generation, sequence, due_ns, fired, task);
}

void record_task_signal(string_view task, Owner owner, string_view name, bool received) noexcept {
  if (EventScope scope; scope)
    scope.write(task_signal, {owner.cookie}, owner.generation, received, task, name);
}

void record_task_cancelled(string_view task, Owner owner) noexcept {
  if (EventScope scope; scope) scope.write(task_cancelled, {owner.cookie}, owner.generation, task);
}

void record_task_evicted(string_view task, Owner owner, uint64_t bytes) noexcept {
  if (EventScope scope; scope)
    scope.write(task_evicted, {owner.cookie}, owner.generation, bytes, task);
}

void record_task_ended(string_view task, Owner owner, string_view name,
                       TaskEnding outcome) noexcept {
  if (EventScope scope; scope)
    scope.write(task_ended, {owner.cookie}, owner.generation, outcome,
                outcome == TaskEnding::failed || outcome == TaskEnding::diverged, task, name);
}

}  // namespace perdure::detail
