#include "runtime/engine/scheduler.hpp"

#include <ctime>

#include "runtime/engine/linger.hpp"

namespace perdure::detail {

namespace {

/// A clock that moves only at the kernel's ticks, and is read in a fraction of the usual time.
Duration last_tick() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec / 1000};
}

}  // namespace

bool Scheduler::work() {
  bool worked = mailbox_->rung();
  if (worked) {
    mailbox_->take(letters_);
    for (Mail& letter : letters_) read(letter);
    letters_.clear();
  }
  const SteadyTime now = workshop_->surroundings->steady();
  if (deadline_.load() != SteadyTime::max()) follow_drain(now);
  ring_alarms(now);

  worked = worked || !ready_.empty();
  give_turns();
  worked = keep_to_budget() || worked;
  hand_over_output();
  return worked;
}

void Scheduler::read(Mail& letter) {
  const TaskKey key = letter.lease.task;
  const auto found = tasks_.find(key);
  if (auto* claim = std::get_if<std::unique_ptr<Claim>>(&letter.news)) {
    if (found != tasks_.end()) remove(found->second);
    ++active_;
    make_ready(tasks_.try_emplace(key, *workshop_, std::move(**claim), output_).first->second);
    return;
  }
  if (found == tasks_.end() || found->second.task.claim().lease != letter.lease) return;
  ResidentTask& task = found->second.task;
  if (std::holds_alternative<mail::LeaseLost>(letter.news)) {
    workshop_->emit(RuntimeEvent::Kind::lease_lost, task.claim().id, task.claim().name);
    remove(found->second);
    return;
  }
  if (const auto* written = std::get_if<mail::Written>(&letter.news)) {
    task.written(written->length);
  } else if (const auto* moved = std::get_if<mail::AttemptMoved>(&letter.news)) {
    task.attempt_moved(moved->attempt);
  } else {
    task.inbox_changed();
  }
  make_ready(found->second);
}

void Scheduler::make_ready(Place& place) {
  place.is_quick = false;
  if (place.is_ready) return;
  unlink(place);
  place.is_ready = true;
  ready_.push_back(place);
  ++workshop_->ready_tasks;
}

void Scheduler::give_turns() {
  for (std::size_t turns = ready_.size(); turns != 0 && !ready_.empty(); --turns) {
    // Handing over much at once saves waking threads, but a task's own code may run for long.
    if (ready_.front().task.may_run()) hand_over_output();
    if (ready_.front().is_quick && !give_quick_turns()) return;
    give_turn(ready_.front());
  }
}

bool Scheduler::give_quick_turns() {
  // Alarms are looked at after this many, or at the next tick.
  constexpr int most_turns = 1024;
  const Duration tick = last_tick();
  for (int turns = 0; turns < most_turns && !mailbox_->rung(); ++turns) {
    Place& place = ready_.front();
    if (!place.is_quick) return true;
    const bool yielded = place.task.quick_turn();
    if (yielded) {
      ready_.pop_front();
      ready_.push_back(place);
    }
    if (const Duration time = last_tick() - tick; time != Duration{} || !yielded) [[unlikely]] {
      // As a sampling profiler would, this charges whichever task a tick fell on.
      place.task.charge(time);
      place.is_quick = false;
      return !yielded;
    }
  }
  return false;
}

void Scheduler::give_turn(Place& place) {
  using State = ResidentTask::State;
  unlink(place);
  const State state = place.task.turn(draining_);
  if (state == State::gone) {
    remove(place);
    return;
  }

  account_for(place, {place.task.bytes(), state != State::waiting && state != State::holding},
              place.task.has_attempts());
  // A busy task's alarm moves later at every turn, and on a real clock an early one does no harm.
  const bool is_real = workshop_->rehearsal == nullptr;
  DueTime alarm = place.task.alarm();
  if (state == State::busy && is_real) alarm.advance_to(place.alarm);
  set_alarm(place, alarm);
  if (state == State::ready) {
    make_ready(place);
    place.is_quick = place.task.only_yielded() && is_real;
  } else if (state == State::waiting) {
    waiting_.push_back(place);
    if (place.task.claim().has_scarce_place) evict(place);
  }
}

void Scheduler::hand_over_output() {
  if (!output_.attempts.empty()) {
    workshop_->steps->post(output_.attempts);
    expects_mail_ = active_ == 1;
  }
  output_.attempts.clear();
  if (output_.filings.empty()) return;
  // All that could give this thread work would then have to come through the store.
  const bool has_nothing_else = active_ == 1 && ready_.empty() && attempting_ == 0;
  const std::vector<Entry>& entries = output_.filings.back().write.entries;
  if (has_nothing_else && !entries.empty() && entries.back().kind == EntryKind::step)
    workshop_->steps->expect_job();
  clerk_->file(output_.filings, has_nothing_else ? Clerk::Filer::idle : Clerk::Filer::busy);
}

void Scheduler::evict(Place& place) {
  ResidentTask& task = place.task;
  task.hand_back(true);
  workshop_->emit(RuntimeEvent::Kind::evicted, task.claim().id, task.claim().name);
  remove(place);
}

void Scheduler::account_for(Place& place, Residency::Share share, bool has_attempts) {
  const Residency::Share before = std::exchange(place.share, share);
  workshop_->residency.change(before, share);
  grew_ = grew_ || share.bytes > before.bytes;
  active_ += int{share.active} - int{before.active};
  attempting_ += int{has_attempts} - int{std::exchange(place.has_attempts, has_attempts)};
  if ((before.active && !share.active) || share.bytes == 0) clerk_->room_made();
}

void Scheduler::set_alarm(Place& place, DueTime alarm) {
  steady_alarms_.move(place.key(), place.alarm.steady, alarm.steady);
  wall_alarms_.move(place.key(), place.alarm.wall, alarm.wall);
}

void Scheduler::ring_alarms(SteadyTime now) {
  const auto ring = [&](const auto& alarms, auto time) {
    while (const std::optional<TaskKey> task = alarms.due(time)) {
      Place& place = tasks_.at(*task);
      set_alarm(place, {});
      make_ready(place);
    }
  };
  ring(steady_alarms_, now);
  if (!wall_alarms_.empty()) ring(wall_alarms_, workshop_->surroundings->wall());
}

void Scheduler::unlink(Place& place) {
  if (!place.is_linked()) return;
  auto& list = place.is_ready ? ready_ : waiting_;
  list.erase(list.iterator_to(place));
  if (std::exchange(place.is_ready, false)) --workshop_->ready_tasks;
}

void Scheduler::remove(Place& place) {
  unlink(place);
  set_alarm(place, {});
  account_for(place, {}, false);
  tasks_.erase(place.key());
}

bool Scheduler::keep_to_budget() {
  constexpr unsigned most_at_once = 256;
  unsigned evicted = 0;
  for (; evicted < most_at_once && !waiting_.empty() && workshop_->residency.over_budget();
       ++evicted) {
    evict(waiting_.front());
  }
  if (std::exchange(grew_, false) && waiting_.empty() && workshop_->residency.over_budget()) {
    for (const auto& other : workshop_->mailboxes) {
      if (other.get() != mailbox_) other->ring();
    }
  }
  return evicted != 0;
}

void Scheduler::drain(SteadyTime deadline) {
  deadline_ = deadline;
  mailbox_->ring();
}

void Scheduler::follow_drain(SteadyTime now) {
  if (!std::exchange(draining_, true)) {
    for (auto& [key, place] : tasks_) make_ready(place);
  }
  while (now >= deadline_.load() && !tasks_.empty()) {
    Place& place = tasks_.begin()->second;
    cut_short_ = cut_short_ || place.task.has_attempts();
    place.task.hand_back(false);
    remove(place);
  }
}

void Scheduler::drop_all() {
  mailbox_->take(letters_);
  for (Mail& letter : letters_) {
    if (std::holds_alternative<std::unique_ptr<Claim>>(letter.news)) read(letter);
  }
  letters_.clear();
  while (!tasks_.empty()) remove(tasks_.begin()->second);
  output_ = {};
}

const ResidentTask* Scheduler::find(TaskKey key) const {
  const auto found = tasks_.find(key);
  return found != tasks_.end() ? &found->second.task : nullptr;
}

SteadyTime Scheduler::next_alarm() const {
  const SteadyTime next = std::min(steady_alarms_.next(), deadline_.load());
  if (wall_alarms_.empty()) return next;
  const Surroundings& clocks = *workshop_->surroundings;
  return std::min(next, clocks.steady() + (wall_alarms_.next() - clocks.wall()));
}

void Scheduler::wait() {
  // A lone task's quick step is over sooner than this thread could be woken.
  if (std::exchange(expects_mail_, false) && linger_until([&] { return mailbox_->rung(); })) return;
  const Duration timeout = next_alarm() - workshop_->surroundings->steady();
  mailbox_->wait_for(wall_alarms_.empty() ? timeout : std::min(timeout, wall_clock_check));
}

}  // namespace perdure::detail
