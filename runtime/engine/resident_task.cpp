#include "runtime/engine/resident_task.hpp"

#include "runtime/coroutine/fiber.hpp"
#include "runtime/engine/snapshot_seal.hpp"
#include "runtime/task/failures.hpp"
#include "schema/base/assert.hpp"

namespace perdure::detail {

namespace {

using Stop = Execution::Stop;

/// A task that writes faster than the store commits is held here.
constexpr unsigned max_writes_in_flight = 8;
/// How soon a task tries again after the store, or the system's memory, has failed it.
constexpr Duration load_retry_delay = std::chrono::milliseconds{250};

/// Losing any of the others in a power cut loses nothing that re-execution would not do again.
bool needs_sync(const TaskWrite& write) {
  const auto is_learned = [](const Entry& entry) {
    return entry.kind != EntryKind::step && entry.kind != EntryKind::receive &&
           entry.kind != EntryKind::log && entry.kind != EntryKind::patch;
  };
  return std::ranges::any_of(write.entries, is_learned) || !write.published.empty() ||
         std::holds_alternative<Conclusion>(write.then) ||
         std::holds_alternative<Continuation>(write.then);
}

TaskEnding ending_of(TaskStatus status) {
  switch (status) {
    case TaskStatus::succeeded:
      return TaskEnding::succeeded;
    case TaskStatus::cancelled:
      return TaskEnding::cancelled;
    case TaskStatus::diverged:
      return TaskEnding::diverged;
    default:
      return TaskEnding::failed;
  }
}

}  // namespace

ResidentTask::Live::Live(const TaskHost& host, Lease lease, Recovery from, Output& output)
    : recovery(std::move(from)),
      execution(*recovery.execution),
      steps(host, lease, recovery.execution, output.attempts),
      pace(host.options.snapshots, recovery.position) {}

ResidentTask::ResidentTask(const TaskHost& host, Claim claim, Output& output)
    : host_(&host),
      body_code_(claim.snapshot_build_id ? CrashScope::Code::resumed_body : CrashScope::Code::body),
      claim_(std::move(claim)),
      output_(&output),
      inbox_(claim_.inbox_version),
      must_sync_(claim_.started) {}

void ResidentTask::written(std::uint64_t length) {
  PERDURE_ASSERT(writes_in_flight_ != 0, "task ", claim_.id, " hears of a write it did not make");
  --writes_in_flight_;
  if (writes_to_snapshot_ != 0) --writes_to_snapshot_;
  live_->execution.confirm(length);
}

void ResidentTask::attempt_moved(const std::shared_ptr<Attempt>& attempt) {
  live_->steps.notice(attempt, host_->environment.steady());
}

std::int64_t ResidentTask::bytes() const {
  const std::uint64_t used = live_ ? live_->execution.used_bytes() : claim_.input.size();
  return Residency::overhead_bytes + static_cast<std::int64_t>(used);
}

std::string ResidentTask::describe_wait() const {
  return live_ && stop_ == Stop::waiting ? live_->execution.describe_wait() : "";
}

bool ResidentTask::may_run() const {
  if (!live_ || stop_ != Stop::waiting) return true;
  const Journal& journal = live_->execution.journal();
  return journal.next_event_position() < journal.written();
}

bool ResidentTask::holds_resources() const {
  return !live_->execution.fiber().holdings().list().empty();
}

bool ResidentTask::has_unsafe_state() {
  if (!live_ || !host_->options.snapshots.checks) return false;
  const std::vector<std::string> offences = live_->execution.fiber().offences();
  for (const std::string& offence : offences) {
    if (std::ranges::count(live_->reported_offences, offence) != 0) continue;
    live_->reported_offences.push_back(offence);
    host_->telemetry.emit(RuntimeEvent::Kind::unsafe_state, claim_.id, claim_.name, offence);
  }
  return !offences.empty();
}

ResidentTask::State ResidentTask::turn(bool leaving) {
  const CrashScope scope{*host_->executor.crashes, claim_.lease, body_code_};
  alarm_ = {};
  try {
    return try_turn(leaving);
  } catch (const Error&) {
    // A read failed. The committer sees the same outage, and reports it.
    alarm_ = {.steady = host_->environment.steady() + load_retry_delay};
    return State::busy;
  }
}

ResidentTask::State ResidentTask::try_turn(bool leaving) {
  if (!leaving) {
    is_waiting_ = false;
    inbox_.refresh(*host_->reader, claim_.lease.task);
  }
  if (!live_ && (leaving || inbox_.paused())) {
    hand_back(false);
    return State::gone;
  }
  if (!live_ && !load()) return State::gone;

  for (const std::string& line : live_->execution.take_lines()) {
    host_->telemetry.emit(RuntimeEvent::Kind::log, claim_.id, claim_.name, line);
  }
  if (live_->steps.running()) live_->steps.time_out(host_->environment.steady());
  return leaving || inbox_.paused() ? wind_down(leaving) : run();
}

bool ResidentTask::load() {
  try {
    live_.emplace(*host_, claim_.lease, recover(*host_, claim_), *output_);
    if (live_->recovery.route != RecoveryRoute::snapshot) body_code_ = CrashScope::Code::body;
    claim_.input = std::string{};
    claim_.input.shrink_to_fit();
    if (!live_->execution.journal().replaying()) report_recovery();
    return true;
  } catch (const Error& error) {
    if (error.code() == Errc::limit_exceeded) {
      end(Release{host_->environment.wall() + load_retry_delay, claim_.inbox_version});
    } else if (error.code() != Errc::invalid_argument) {
      throw;
    } else if (claim_.entries == 0) {
      end(Deferral{Failure{Errc::invalid_argument, error.what()}.to_json()});
    } else {
      end(Conclusion{TaskStatus::diverged, Failure{Errc::diverged, error.what()}.to_json()});
    }
    return false;
  }
}

void ResidentTask::report_recovery() {
  live_->reported = true;
  const Recovery& recovery = live_->recovery;
  record_task_recovered(claim_.id, live_->execution.identity().owner, claim_.name, start_cycles_,
                        recovery.route, claim_.entries - recovery.position, recovery.reason);
  if (recovery.route == RecoveryRoute::start) {
    if (claim_.lease.generation == 1) ++host_->telemetry.tasks_started;
  } else {
    host_->telemetry.emit(recovery.route == RecoveryRoute::snapshot
                              ? RuntimeEvent::Kind::recovered_from_snapshot
                              : RuntimeEvent::Kind::recovered_from_journal,
                          claim_.id, claim_.name, recovery.reason);
  }
}

ResidentTask::State ResidentTask::wind_down(bool leaving) {
  live_->steps.withdraw_queued(true);
  if (!live_->execution.journal().replaying()) flush();
  alarm_ = {.steady = live_->steps.next_timeout()};
  if (live_->steps.running() || writes_in_flight_ != 0) return State::busy;
  if (!leaving && (holds_resources() || has_unsafe_state())) return State::holding;
  hand_back(true);
  return State::gone;
}

ResidentTask::State ResidentTask::run() {
  Execution& execution = live_->execution;
  const Environment& clocks = host_->environment;
  const auto is_held = [&] {
    return writes_in_flight_ >= max_writes_in_flight ||
           (stop_ == Stop::checkpoint && writes_to_snapshot_ != 0);
  };

  SteadyTime now = clocks.steady();
  const bool runs = !is_held();
  if (runs) {
    const std::uint64_t slices = execution.slices();
    stop_ = execution.advance(host_->requests_per_turn);
    const SteadyTime began = std::exchange(now, clocks.steady());
    if (execution.slices() != slices) live_->pace.ran(began, now);
  }
  const bool replaying = execution.journal().replaying();
  if (!live_->reported && (!replaying || stop_ == Stop::ended)) report_recovery();
  if (stop_ == Stop::ended) {
    has_unsafe_state();
    end(std::move(execution.ending()));
    return State::gone;
  }
  if (replaying) return State::ready;
  if (execution.awaits_children()) {
    inbox_.read_all(*host_->reader, claim_.lease.task);
    inbox_.deliver_children(execution);
    execution.confirm_children();
    return State::ready;
  }

  // The alarm is set by the same reading, so that it covers all that is not yet due here.
  const ClockReading reading{now, clocks.wall()};
  feed(reading);
  const auto snapshot_due = [&] {
    return writes_to_snapshot_ != 0
               ? SteadyTime::max()
               : live_->pace.due(execution.journal().length(), live_->steps.running());
  };
  if (((runs && stop_ == Stop::checkpoint) || snapshot_due() <= now) && !take_snapshot()) {
    return State::gone;
  }
  flush();

  alarm_ = next_due(reading);
  alarm_.advance_to({.steady = std::min(live_->steps.next_timeout(), snapshot_due())});
  if (stop_ != Stop::waiting && stop_ != Stop::writing)
    return is_held() ? State::busy : State::ready;
  is_waiting_ = !live_->steps.running() && writes_in_flight_ == 0;
  if (!is_waiting_) return State::busy;
  return holds_resources() ? State::holding : State::waiting;
}

/// Starts the steps that are due, and records what has come for the task.
void ResidentTask::feed(ClockReading now) {
  Execution& execution = live_->execution;
  const bool cancellation_pending = inbox_.cancel_requested() && !execution.progress().cancelled &&
                                    (stop_ != Stop::waiting || execution.can_be_cancelled());
  live_->steps.start_due(now, cancellation_pending);

  if (stop_ == Stop::waiting && !execution.journal().has_events()) {
    if (!cancellation_pending) {
      inbox_.answer_wait(execution, *host_, claim_.lease.task, now);
    } else if (!live_->steps.interrupt()) {
      record_task_cancelled(claim_.id, execution.identity().owner);
      execution.record(EntryKind::cancelled, 0, {}, host_->environment.wall());
      execution.unwritten().cancel_children_before = execution.progress().next_sequence;
    }
  }
  inbox_.deliver_children(execution);
}

DueTime ResidentTask::next_due(ClockReading after) const {
  DueTime next = live_->steps.next_due(after);
  if (stop_ != Stop::waiting) return next;
  for (const Sequence sequence : live_->execution.awaited()) {
    const Open& open = live_->execution.at(sequence);
    if (open.kind != EntryKind::timer) continue;
    const DueTime due = timer_due(live_->execution, open);
    if (!due.has_come(after)) next.advance_to(due);
  }
  return next;
}

bool ResidentTask::take_snapshot() {
  const SnapshotPolicy& policy = host_->options.snapshots;
  Execution& execution = live_->execution;
  const SteadyTime began = host_->environment.steady();
  std::optional<Failure> refusal;
  try {
    execution.unwritten().snapshot = sealed(
        execution.snapshot({.keep_unreachable = policy.keep_unreachable, .checks = policy.checks}),
        claim_, policy.keys);
    must_sync_ = must_sync_ || stop_ == Stop::checkpoint;
  } catch (...) {
    refusal = describe_exception(std::current_exception(), Errc::snapshot_refused);
    has_unsafe_state();
  }
  live_->pace.tried(execution.journal().length(), began, host_->environment.steady());
  host_->telemetry.emit(
      refusal ? RuntimeEvent::Kind::snapshot_refused : RuntimeEvent::Kind::snapshot_taken,
      claim_.id, claim_.name, refusal ? refusal->message : "");
  if (!refusal || !policy.required) return true;
  end(Conclusion{TaskStatus::failed, refusal->to_json()});
  return false;
}

void ResidentTask::flush() {
  TaskWrite& write = live_->execution.unwritten();
  // A task that publishes in a loop is written as often as the store keeps up with.
  const bool publishes = !write.published.empty() && writes_in_flight_ == 0;
  if (write.entries.empty() && write.consumed.empty() && !write.snapshot && !publishes) return;
  const std::uint64_t length = live_->execution.journal().length();
  PERDURE_ASSERT(write.entries.empty() || write.entries.back().position + 1 == length, "task ",
                 claim_.id, " leaves out entries before ", length);
  ++writes_in_flight_;
  if (write.snapshot) writes_to_snapshot_ = writes_in_flight_;
  write.lease = claim_.lease;
  const bool sync = std::exchange(must_sync_, false) || needs_sync(write);
  PendingWrite& pending =
      output_->writes.emplace_back(PendingWrite{std::exchange(write, {}), sync, length});
  if (pending.write.set_aside.empty()) return;
  pending.task_id = claim_.id;
  pending.task_name = claim_.name;
}

void ResidentTask::hand_back(bool with_snapshot) {
  // The snapshot would lack what an attempt or a write has yet to tell the task.
  PERDURE_ASSERT(!with_snapshot || (!has_attempts() && writes_in_flight_ == 0), "task ", claim_.id,
                 " is evicted while busy, with ", writes_in_flight_, " writes in flight");
  if (with_snapshot && live_ && !live_->execution.journal().replaying() && live_->pace.outdated() &&
      !take_snapshot()) {
    return;
  }
  if (live_) {
    record_task_evicted(claim_.id, live_->execution.identity().owner,
                        live_->execution.used_bytes());
  }
  end(release());
}

void ResidentTask::set_aside() {
  PERDURE_ASSERT(is_waiting_, "task ", claim_.id, " is set aside while it has work");
  write_ending(release());
  live_->execution.unwritten() = {};
}

bool ResidentTask::take_back(const Claim& claim) {
  if (claim.cookie != claim_.cookie || claim.first_sequence != claim_.first_sequence ||
      claim.entries != live_->execution.journal().length()) {
    return false;
  }
  claim_.lease = claim.lease;
  claim_.has_scarce_place = claim.has_scarce_place;
  inbox_ = TaskInbox{claim.inbox_version};
  live_->steps.renew(claim.lease);
  return true;
}

Release ResidentTask::release() const {
  const Environment& clocks = host_->environment;
  Release release{clocks.wall(), inbox_.version()};
  if (live_ && !live_->execution.journal().replaying() && is_waiting_) {
    release.wake_at = next_due({SteadyTime::min(), TimePoint::min()})
                          .on_wall_clock({clocks.steady(), clocks.wall()});
  }
  return release;
}

void ResidentTask::end(decltype(TaskWrite::then) ending) {
  write_ending(std::move(ending));
  live_.reset();
}

void ResidentTask::write_ending(decltype(TaskWrite::then) ending) {
  const auto* conclusion = std::get_if<Conclusion>(&ending);
  const Owner owner{claim_.cookie, claim_.lease.generation};
  if (conclusion != nullptr || std::holds_alternative<Continuation>(ending)) {
    record_task_ended(
        claim_.id, owner, claim_.name,
        conclusion != nullptr ? ending_of(conclusion->status) : TaskEnding::continued);
  }

  PendingWrite pending{.write = {}, .task_id = claim_.id, .task_name = claim_.name};
  // The build that fits the journal must find it as it was.
  const bool diverged = conclusion != nullptr && conclusion->status == TaskStatus::diverged;
  const bool is_cut_short =
      std::holds_alternative<Release>(ending) && live_ && live_->execution.journal().replaying();
  if (live_ && !diverged && !is_cut_short) pending.write = std::move(live_->execution.unwritten());
  pending.write.lease = claim_.lease;
  pending.write.then = std::move(ending);
  pending.sync = needs_sync(pending.write);
  output_->writes.push_back(std::move(pending));
}

}  // namespace perdure::detail
