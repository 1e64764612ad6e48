#include "runtime/engine/scheduler.hpp"

#include "schema/base/assert.hpp"

namespace perdure::detail {

bool Scheduler::work() {
  bool worked = mailbox_->take(mail_);
  for (Mail& mail : mail_) read(mail);
  mail_.clear();
  const SteadyTime now = host_->environment.steady();
  if (deadline_.load() != SteadyTime::max()) follow_drain(now);
  fire_alarms(now);

  worked = worked || !ready_.empty();
  give_turns();
  worked = keep_to_budget() || worked;
  hand_over_output();
  return worked;
}

void Scheduler::read(Mail& mail) {
  const TaskKey key = mail.lease.task;
  const auto found = tasks_.find(key);
  if (auto* claim = std::get_if<std::unique_ptr<Claim>>(&mail.news)) {
    if (found != tasks_.end()) remove(found->second);
    ++active_;
    if (auto kept = set_aside_.extract(key); kept && kept.mapped().task.take_back(**claim)) {
      kept.mapped().share = Residency::newcomer;
      tasks_.insert(std::move(kept));
    }
    make_ready(tasks_.try_emplace(key, *host_, std::move(**claim), output_).first->second);
    return;
  }
  if (found == tasks_.end() || found->second.task.claim().lease != mail.lease) return;
  ResidentTask& task = found->second.task;
  if (std::holds_alternative<mail::LeaseLost>(mail.news)) {
    host_->telemetry.emit(RuntimeEvent::Kind::lease_lost, task.claim().id, task.claim().name);
    remove(found->second);
    return;
  }
  if (const auto* written = std::get_if<mail::Written>(&mail.news)) {
    task.written(written->length);
  } else if (const auto* moved = std::get_if<mail::AttemptMoved>(&mail.news)) {
    task.attempt_moved(moved->attempt);
  } else {
    task.inbox_changed();
  }
  make_ready(found->second);
}

void Scheduler::make_ready(Record& record) {
  if (record.is_ready) return;
  unlink(record);
  record.is_ready = true;
  ready_.push_back(record);
  ++host_->telemetry.ready_tasks;
}

void Scheduler::give_turns() {
  for (std::size_t turns = ready_.size(); turns != 0 && !ready_.empty(); --turns) {
    // Handing over much at once saves waking threads, but a task's own code may run for long.
    if (ready_.front().task.may_run()) hand_over_output();
    give_turn(ready_.front());
  }
}

void Scheduler::give_turn(Record& record) {
  using State = ResidentTask::State;
  unlink(record);
  const State state = record.task.turn(draining_);
  if (state == State::gone) {
    remove(record);
    return;
  }

  account_for(record, {record.task.bytes(), state != State::waiting && state != State::holding},
              record.task.has_attempts());
  set_alarm(record, record.task.alarm());
  if (state == State::ready) {
    make_ready(record);
  } else if (state == State::waiting) {
    waiting_.push_back(record);
    if (record.task.claim().has_scarce_place) evict(record);
  }
}

void Scheduler::hand_over_output() {
  if (!output_.attempts.empty()) host_->executor.pool->post(output_.attempts);
  output_.attempts.clear();
  if (output_.writes.empty()) return;
  // All that could give this thread work would then have to come through the store.
  const bool has_nothing_else = active_ == 1 && ready_.empty() && attempting_ == 0;
  committer_->submit(output_.writes,
                     has_nothing_else ? Committer::Caller::idle : Committer::Caller::busy);
}

void Scheduler::evict(Record& record) {
  ResidentTask& task = record.task;
  if (task.has_unsafe_state()) {
    // It stays in memory, and is not asked again before its next turn.
    unlink(record);
    if (task.claim().has_scarce_place) set_aside(record);
    return;
  }
  task.hand_back(true);
  host_->telemetry.emit(RuntimeEvent::Kind::evicted, task.claim().id, task.claim().name);
  remove(record);
}

void Scheduler::set_aside(Record& record) {
  record.task.set_aside();
  set_alarm(record, {});
  account_for(record, {}, false);
  set_aside_.insert(tasks_.extract(record.key()));
  if (set_aside_.size() < set_aside_limit_) return;

  std::vector<TaskKey> keys;
  keys.reserve(set_aside_.size());
  for (const auto& [key, kept] : set_aside_) keys.push_back(key);
  try {
    for (const TaskKey key : host_->reader->settled_among(keys)) set_aside_.erase(key);
  } catch (const Error&) {
    return;  // The committer sees the same outage, and reports it.
  }
  set_aside_limit_ = 2 * set_aside_.size() + 64;
}

void Scheduler::account_for(Record& record, Residency::Share share, bool has_attempts) {
  const Residency::Share before = std::exchange(record.share, share);
  residency_->change(before, share);
  grew_ = grew_ || share.bytes > before.bytes;
  active_ += int{share.active} - int{before.active};
  attempting_ += int{has_attempts} - int{std::exchange(record.has_attempts, has_attempts)};
  PERDURE_ASSERT(attempting_ >= 0 && attempting_ <= active_, attempting_,
                 " tasks have attempts, of ", active_, " that are active");
  if ((before.active && !share.active) || share.bytes == 0) committer_->room_made();
}

void Scheduler::set_alarm(Record& record, DueTime alarm) {
  steady_alarms_.move(record.key(), record.alarm.steady, alarm.steady);
  wall_alarms_.move(record.key(), record.alarm.wall, alarm.wall);
}

void Scheduler::fire_alarms(SteadyTime now) {
  const auto fire = [&](const auto& alarms, auto time) {
    while (const std::optional<TaskKey> task = alarms.due(time)) {
      Record& record = tasks_.at(*task);
      set_alarm(record, {});
      make_ready(record);
    }
  };
  fire(steady_alarms_, now);
  if (!wall_alarms_.empty()) fire(wall_alarms_, host_->environment.wall());
}

void Scheduler::unlink(Record& record) {
  if (!record.is_linked()) return;
  auto& list = record.is_ready ? ready_ : waiting_;
  list.erase(list.iterator_to(record));
  if (std::exchange(record.is_ready, false)) --host_->telemetry.ready_tasks;
}

void Scheduler::remove(Record& record) {
  unlink(record);
  set_alarm(record, {});
  account_for(record, {}, false);
  tasks_.erase(record.key());
}

bool Scheduler::keep_to_budget() {
  constexpr unsigned most_at_once = 256;
  unsigned evicted = 0;
  for (; evicted < most_at_once && !waiting_.empty() && residency_->over_budget(); ++evicted) {
    evict(waiting_.front());
  }
  if (std::exchange(grew_, false) && waiting_.empty() && residency_->over_budget()) {
    for (const auto& other : host_->executor.mailboxes) {
      if (other.get() != mailbox_) other->wake();
    }
  }
  return evicted != 0;
}

void Scheduler::drain(SteadyTime deadline) {
  deadline_ = deadline;
  mailbox_->wake();
}

void Scheduler::follow_drain(SteadyTime now) {
  if (!std::exchange(draining_, true)) {
    for (auto& [key, record] : tasks_) make_ready(record);
  }
  while (now >= deadline_.load() && !tasks_.empty()) {
    Record& record = tasks_.begin()->second;
    cut_short_ = cut_short_ || record.task.has_attempts();
    record.task.hand_back(false);
    remove(record);
  }
}

void Scheduler::drop_all() {
  mailbox_->take(mail_);
  for (Mail& mail : mail_) {
    if (std::holds_alternative<std::unique_ptr<Claim>>(mail.news)) read(mail);
  }
  mail_.clear();
  while (!tasks_.empty()) remove(tasks_.begin()->second);
  set_aside_.clear();
  output_ = {};
}

const ResidentTask* Scheduler::find(TaskKey key) const {
  const auto found = tasks_.find(key);
  return found != tasks_.end() ? &found->second.task : nullptr;
}

SteadyTime Scheduler::next_alarm() const {
  const SteadyTime next = std::min(steady_alarms_.next(), deadline_.load());
  if (wall_alarms_.empty()) return next;
  const Environment& clocks = host_->environment;
  return std::min(next, clocks.steady() + (wall_alarms_.next() - clocks.wall()));
}

void Scheduler::wait() {
  const Duration timeout = next_alarm() - host_->environment.steady();
  mailbox_->wait_for(wall_alarms_.empty() ? timeout : std::min(timeout, wall_clock_check));
}

}  // namespace perdure::detail
