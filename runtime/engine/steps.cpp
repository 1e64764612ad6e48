#include "runtime/engine/steps.hpp"

#include "runtime/task/failures.hpp"
#include "runtime/trace/task_events.hpp"
#include "schema/base/assert.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

Steps::~Steps() {
  for (const auto& [sequence, running] : running_) {
    running.attempt->cancelled = true;
    running.attempt->withdraw();
  }
}

void Steps::notice(const std::shared_ptr<Attempt>& attempt, SteadyTime now) {
  const auto running = running_.find(attempt->sequence);
  if (running == running_.end() || running->second.attempt != attempt) return;
  if (Attempt::Result* result = attempt->result()) {
    end(running, std::move(*result));
  } else if (running->second.timed_out) {
    if (!attempt->holds_task()) end(running, {});
  } else if (attempt->has_timeout() && running->second.deadline == SteadyTime::max()) {
    running->second.deadline = now + execution_->at(attempt->sequence).timeout;
    deadlines_.emplace(running->second.deadline, attempt->sequence);
  }
}

void Steps::time_out(SteadyTime now) {
  while (next_timeout() <= now) {
    const auto running = running_.find(deadlines_.extract(deadlines_.begin()).value().second);
    Attempt& attempt = *running->second.attempt;
    if (attempt.result() != nullptr) continue;
    running->second.timed_out = true;
    attempt.cancelled = true;
    host_->executor.pool->release_place(attempt);
    // If the task went on, it would pull its memory from under a step that refers to it.
    if (!attempt.holds_task()) end(running, {});
  }
}

void Steps::end(RunningMap::iterator running, Attempt::Result result) {
  const Sequence sequence = running->first;
  const Running ended = std::move(running->second);
  running_.erase(running);
  deadlines_.erase({ended.deadline, sequence});

  Open& step = execution_->at(sequence);
  if (ended.timed_out) {
    const auto timeout = std::chrono::duration<double, std::milli>{step.timeout}.count();
    result = {.failure = Failure{.code = Errc::step_failed,
                                 .message = concat("it timed out after ", timeout, " ms"),
                                 .timed_out = true}};
  }
  if (result.failure && ended.interrupted && !step.abandoned) {
    // It gave up as it was asked to, so the task should hear of the cancellation, not of this.
    due_.emplace(step.steady_due, sequence);
    const TaskIdentity& task = execution_->identity();
    record_task_step(task.id, task.owner, {step.name, sequence, step.attempts + 1},
                     ended.attempt->start_cycles, AttemptOutcome::failed, ended.timed_out,
                     result.failure->message);
    return;
  }
  record(sequence, std::move(result), ended.attempt->start_cycles);
}

void Steps::record(Sequence sequence, Attempt::Result result, std::uint64_t start_cycles) {
  const Open& step = execution_->at(sequence);
  const TaskIdentity& task = execution_->identity();
  const TracedAttempt traced{step.name, sequence, step.attempts + 1};
  const TimePoint now = host_->environment.wall();
  if (!result.failure) {
    record_task_step(task.id, task.owner, traced, start_cycles, AttemptOutcome::succeeded, false,
                     {});
    execution_->record(EntryKind::step_succeeded, sequence, std::move(result.payload), now);
    return;
  }

  Failure& failure = *result.failure;
  failure.attempts = traced.attempt;
  const bool retries = result.retryable && !step.abandoned &&
                       (step.retry.max_attempts == 0 || failure.attempts < step.retry.max_attempts);
  record_task_step(task.id, task.owner, traced, start_cycles,
                   retries ? AttemptOutcome::will_retry : AttemptOutcome::failed, failure.timed_out,
                   failure.message);
  if (retries) {
    failure.retry_at = now + backoff(step.retry, failure.attempts);
    host_->telemetry.emit(RuntimeEvent::Kind::step_retried, task.id, task.name,
                          concat("attempt ", failure.attempts, " of step `", step.name,
                                 "` failed: ", failure.message));
  }
  execution_->record(retries ? EntryKind::attempt_failed : EntryKind::step_failed, sequence,
                     failure.to_json(), now);
}

void Steps::review(Sequence sequence, SteadyTime now) {
  Open* step = execution_->find(sequence);
  // An event that the task has yet to take will bring the step here again, if need be.
  if (step == nullptr || step->call == nullptr || execution_->journal().has_event(sequence)) return;
  if (const auto running = running_.find(sequence); running != running_.end()) {
    if (!step->abandoned) return;
    running->second.attempt->cancelled = true;
    if (!running->second.attempt->withdraw()) return;
    running_.erase(running);
  }
  if (step->abandoned) {
    due_.erase({step->steady_due, sequence});
    backoffs_.erase({step->due, sequence});
    const Failure failure{Errc::cancelled, "it was abandoned", {}, step->attempts};
    execution_->record(EntryKind::step_failed, sequence, failure.to_json(),
                       host_->environment.wall());
  } else {
    step->in_doubt = step->in_doubt && step->steady_due <= now;
    due_.emplace(step->steady_due, sequence);
    if (step->steady_due > now) backoffs_.emplace(step->due, sequence);
  }
}

void Steps::end_backoffs(ClockReading now) {
  while (!backoffs_.empty() && backoffs_.begin()->first <= now.wall) {
    const Sequence sequence = backoffs_.extract(backoffs_.begin()).value().second;
    Open& step = execution_->at(sequence);
    due_.erase({step.steady_due, sequence});
    step.steady_due = std::min(step.steady_due, now.steady);
    due_.emplace(step.steady_due, sequence);
  }
}

void Steps::start_due(ClockReading now, bool cancellation_pending) {
  for (const Sequence sequence : execution_->take_changed_steps()) review(sequence, now.steady);
  end_backoffs(now);
  for (auto due = due_.begin(); due != due_.end() && due->first <= now.steady;) {
    const Sequence sequence = due->second;
    Open& step = execution_->at(sequence);
    // A step's command is stored before the step starts, so that no later build can miss it.
    if (execution_->journal().written() < step.starts_after ||
        (cancellation_pending && !step.in_doubt)) {
      ++due;
      continue;
    }
    due = due_.erase(due);
    backoffs_.erase({step.due, sequence});
    if (step.abandoned) {
      review(sequence, now.steady);
    } else {
      start(sequence, step);
    }
  }
}

void Steps::start(Sequence sequence, Open& step) {
  // Either would repeat the step's effect.
  PERDURE_ASSERT(step.call != nullptr && !running_.contains(sequence), "step ", sequence,
                 " of task ", execution_->identity().id, " starts while it runs, or after its end");
  const bool in_doubt = std::exchange(step.in_doubt, false);
  ++host_->telemetry.step_attempts;
  std::shared_ptr<Attempt> attempt;
  try {
    attempt = std::make_shared<Attempt>(host_->executor, lease_, execution_, sequence, step);
  } catch (...) {
    record(sequence, {.failure = describe_exception(std::current_exception(), Errc::step_failed)},
           read_cycles());
    return;
  }
  running_.emplace(sequence, Running{attempt, in_doubt});
  started_->push_back(std::move(attempt));
}

void Steps::withdraw_queued(bool even_in_doubt) {
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [sequence, running] = entry;
    if ((running.in_doubt && !even_in_doubt) || !running.attempt->withdraw()) return false;
    execution_->at(sequence).in_doubt = running.in_doubt;
    due_.emplace(execution_->at(sequence).steady_due, sequence);
    return true;
  });
}

bool Steps::interrupt() {
  withdraw_queued(false);
  for (auto& [sequence, running] : running_)
    running.attempt->cancelled = running.interrupted = true;
  return !running_.empty();
}

DueTime Steps::next_due(ClockReading after) const {
  const auto steady = due_.upper_bound({after.steady, UINT64_MAX});
  const auto wall = backoffs_.upper_bound({after.wall, UINT64_MAX});
  return {steady != due_.end() ? steady->first : SteadyTime::max(),
          wall != backoffs_.end() ? wall->first : TimePoint::max()};
}

SteadyTime Steps::next_timeout() const {
  return deadlines_.empty() ? SteadyTime::max() : deadlines_.begin()->first;
}

}  // namespace perdure::detail
