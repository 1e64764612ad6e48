#include "runtime/engine/scheduler.hpp"

namespace perdure::detail {

bool Scheduler::work() {
  bool worked = mailbox_->rung();
  if (worked) {
    for (Mail& letter : mailbox_->take()) read(letter);
  }
  const SteadyTime now = workshop_->surroundings->steady();
  if (deadline_.load() != SteadyTime::max()) follow_drain(now);
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    const TaskKey key = alarms_.begin()->second;
    Place& place = tasks_.at(key);
    set_alarm(key, place, SteadyTime::max());
    make_ready(key, place);
  }

  worked = worked || !ready_.empty();
  for (std::size_t turns = ready_.size(); turns != 0; --turns) {
    const TaskKey key = ready_.front();
    ready_.pop_front();
    const auto found = tasks_.find(key);
    if (found == tasks_.end() || !found->second.is_ready) continue;
    give_turn(key, found->second);
    // At once, since the next task may run for long.
    if (!filings_.empty()) clerk_->file(filings_);
  }
  worked = keep_to_budget() || worked;
  if (!filings_.empty()) clerk_->file(filings_);
  return worked;
}

void Scheduler::read(Mail& letter) {
  const TaskKey key = letter.lease.task;
  if (auto* claim = std::get_if<std::unique_ptr<Claim>>(&letter.news)) {
    if (tasks_.contains(key)) remove(key);
    make_ready(key,
               tasks_.try_emplace(key, *workshop_, std::move(**claim), filings_).first->second);
    return;
  }
  const auto found = tasks_.find(key);
  if (found == tasks_.end() || found->second.task.claim().lease != letter.lease) return;
  ResidentTask& task = found->second.task;
  if (std::holds_alternative<mail::LeaseLost>(letter.news)) {
    workshop_->emit(RuntimeEvent::Kind::lease_lost, task.claim().id, task.claim().name);
    remove(key);
    return;
  }
  if (const auto* written = std::get_if<mail::Written>(&letter.news)) {
    task.written(written->length);
  } else if (const auto* moved = std::get_if<mail::AttemptMoved>(&letter.news)) {
    task.attempt_moved(moved->attempt);
  } else {
    task.inbox_changed();
  }
  make_ready(key, found->second);
}

void Scheduler::make_ready(TaskKey key, Place& place) {
  stop_waiting(place);
  if (std::exchange(place.is_ready, true)) return;
  ready_.push_back(key);
  ++workshop_->ready_tasks;
}

void Scheduler::give_turn(TaskKey key, Place& place) {
  using State = ResidentTask::State;
  place.is_ready = false;
  --workshop_->ready_tasks;
  const State state = place.task.turn(draining_);
  if (state == State::gone) {
    remove(key);
    return;
  }

  const Residency::Share share{place.task.bytes(),
                               state != State::waiting && state != State::holding};
  const Residency::Share before = std::exchange(place.share, share);
  workshop_->residency.change(before, share);
  grew_ = grew_ || share.bytes > before.bytes;
  if (!share.active && before.active) clerk_->room_made();
  set_alarm(key, place, place.task.alarm());
  if (state == State::ready) make_ready(key, place);
  if (state != State::waiting) return;
  place.among_waiting = waiting_.insert(waiting_.end(), key);
  if (place.task.claim().has_scarce_place) evict(key);
}

void Scheduler::evict(TaskKey key) {
  ResidentTask& task = tasks_.at(key).task;
  task.hand_back(true);
  workshop_->emit(RuntimeEvent::Kind::evicted, task.claim().id, task.claim().name);
  remove(key);
}

void Scheduler::set_alarm(TaskKey key, Place& place, SteadyTime alarm) {
  if (alarm == place.alarm) return;
  if (place.alarm != SteadyTime::max()) alarms_.erase({place.alarm, key});
  if (alarm != SteadyTime::max()) alarms_.emplace(alarm, key);
  place.alarm = alarm;
}

void Scheduler::stop_waiting(Place& place) {
  if (place.among_waiting) waiting_.erase(*std::exchange(place.among_waiting, std::nullopt));
}

void Scheduler::remove(TaskKey key) {
  Place& place = tasks_.at(key);
  stop_waiting(place);
  set_alarm(key, place, SteadyTime::max());
  if (place.is_ready) --workshop_->ready_tasks;
  workshop_->residency.change(place.share, {});
  tasks_.erase(key);
  clerk_->room_made();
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
    for (auto& [key, place] : tasks_) make_ready(key, place);
  }
  while (now >= deadline_.load() && !tasks_.empty()) {
    auto& [key, place] = *tasks_.begin();
    cut_short_ = cut_short_ || place.task.has_attempts();
    place.task.hand_back(false);
    remove(key);
  }
}

void Scheduler::drop_all() {
  for (Mail& letter : mailbox_->take()) {
    if (std::holds_alternative<std::unique_ptr<Claim>>(letter.news)) read(letter);
  }
  while (!tasks_.empty()) remove(tasks_.begin()->first);
  filings_.clear();
}

bool Scheduler::has_attempts() const {
  return std::ranges::any_of(tasks_,
                             [](const auto& entry) { return entry.second.task.has_attempts(); });
}

const ResidentTask* Scheduler::find(TaskKey key) const {
  const auto found = tasks_.find(key);
  return found != tasks_.end() ? &found->second.task : nullptr;
}

SteadyTime Scheduler::next_alarm() const {
  return std::min(alarms_.empty() ? SteadyTime::max() : alarms_.begin()->first, deadline_.load());
}

void Scheduler::wait() { mailbox_->wait_for(next_alarm() - workshop_->surroundings->steady()); }

}  // namespace perdure::detail
