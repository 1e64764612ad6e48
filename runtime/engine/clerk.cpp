#include "runtime/engine/clerk.hpp"

#include <algorithm>

#include "runtime/engine/due_time.hpp"
#include "runtime/store/json_members.hpp"
#include "runtime/trace/task_events.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

using std::chrono::milliseconds;

constexpr Duration watch_interval = milliseconds{20};

Error closed_error() {
  return {Errc::shut_down, "the runtime was destroyed before the store answered"};
}

void trace_request(const Request& request, Owner owner) {
  if (const auto* submission = std::get_if<Submission>(&request)) {
    record_task_submitted(submission->id, owner, submission->name);
  } else if (const auto* signal = std::get_if<Signal>(&request)) {
    record_task_signal(signal->id, owner, signal->name, false);
  }
}

std::string describe_conclusion(const Conclusion& conclusion) {
  if (conclusion.status == TaskStatus::succeeded) return "succeeded";
  const std::string message = Failure::from_json(conclusion.result).message;
  return conclusion.status == TaskStatus::diverged
             ? message
             : concat(to_string(conclusion.status), ": ", message);
}

}  // namespace

void Clerk::ring() {
  rung_ = true;
  if (asleep_ && asleep_.exchange(false)) workshop_->crash_desk->doorbell.ring();
}

std::shared_ptr<Errand> Clerk::request(Request request) {
  auto errand = std::make_shared<Errand>();
  {
    const std::lock_guard lock{mutex_};
    if (closed_) throw closed_error();
    next_.batch.requests.push_back(std::move(request));
    next_.errands.push_back(errand);
  }
  ring();
  return errand;
}

void Clerk::file(std::vector<Filing>& filings, Filer filer) {
  {
    const std::lock_guard lock{mutex_};
    if (is_worker_) std::ranges::move(filings, std::back_inserter(next_.filings));
  }
  filings.clear();
  if (filer == Filer::busy || !asleep_ || !commit_here()) ring();
}

bool Clerk::commit_here() {
  const std::unique_lock working{working_, std::try_to_lock};
  if (!working || in_hand_) return false;
  try {
    take_bundle();
    if (in_hand_) commit_bundle();
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    return false;
  }
  return !poll_wanted_ && !check_wanted_;
}

void Clerk::room_made() {
  if (lacked_room_ && lacked_room_.exchange(false)) poll_soon();
}

void Clerk::poll_soon() {
  poll_wanted_ = true;
  ring();
}

void Clerk::join(const Worker& worker) {
  store_->join(worker);
  claims_ = is_worker_ = true;
  poll_soon();
}

void Clerk::stop_claiming() { claims_ = false; }

void Clerk::leave(std::shared_ptr<Latch> left) {
  {
    const std::lock_guard lock{mutex_};
    is_worker_ = false;
    left_ = std::move(left);
  }
  ring();
}

void Clerk::close() {
  const std::lock_guard working{working_};
  const std::lock_guard lock{mutex_};
  closed_ = true;
  if (in_hand_) in_hand_->refuse_requests(closed_error());
  next_.refuse_requests(closed_error());
  next_ = {};
  in_hand_.reset();
  store_.reset();
}

void Clerk::forget_filings() {
  const std::lock_guard lock{mutex_};
  next_.filings.clear();
}

std::string Clerk::outage() {
  const std::lock_guard lock{mutex_};
  return outage_;
}

void Clerk::set_outage(const std::string& cause) {
  std::unique_lock lock{mutex_};
  const bool changes = cause.empty() != outage_.empty();
  outage_ = cause;
  lock.unlock();
  if (!changes) return;
  workshop_->emit(
      cause.empty() ? RuntimeEvent::Kind::store_available : RuntimeEvent::Kind::store_unavailable,
      {}, {}, cause);
}

bool Clerk::work() {
  rung_ = false;
  record_crash();
  if (retry_delay_ != Duration{} && workshop_->surroundings->steady() < retry_at_) {
    // A request that is sure to be refused should not wait for that.
    const std::lock_guard lock{mutex_};
    if (!failure_lasts_ || next_.errands.empty()) return false;
  }
  try {
    if (retry_delay_ != Duration{}) poll_wanted_ = true;
    const bool worked = try_work();
    if (std::exchange(retry_delay_, {}) != Duration{}) set_outage({});
    return worked;
  } catch (const std::exception& error) {
    // The batch stays in hand and its tasks stay still, so nothing is lost however long this lasts.
    retry_delay_ = std::clamp<Duration>(2 * retry_delay_, milliseconds{10}, milliseconds{500});
    retry_at_ = workshop_->surroundings->steady() + retry_delay_;
    meet_failure(error);
    set_outage(error.what());
    return false;
  }
}

void Clerk::Bundle::refuse_requests(const Error& error) {
  for (const auto& errand : std::exchange(errands, {})) {
    errand->reply.error.emplace(error.code(), error.what());
    errand->answered.open();
  }
  batch.requests.clear();
}

void Clerk::meet_failure(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  failure_lasts_ =
      error != nullptr && (error->code() == Errc::io || error->code() == Errc::store_in_use ||
                           error->code() == Errc::unsupported);
  const std::lock_guard working{working_};
  if (!in_hand_) return;
  in_hand_->is_in_doubt = in_hand_->is_in_doubt || !failure_lasts_;
  if (!failure_lasts_) return;
  if (!in_hand_->is_in_doubt) {
    in_hand_->refuse_requests(*error);
    if (in_hand_->filings.empty()) in_hand_.reset();
  }
  const std::lock_guard lock{mutex_};
  next_.refuse_requests(*error);
}

void Clerk::record_crash() {
  std::optional<Crash> crash = workshop_->crash_desk->waiting();
  if (!crash) return;
  crash->limit = workshop_->options.max_crashes;
  try {
    store_->record_crash(*crash);
  } catch (const std::exception&) {
    // The process ends either way, and its next crash may be counted.
  }
  workshop_->crash_desk->done();
}

bool Clerk::try_work() {
  const std::lock_guard working{working_};
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!in_hand_) take_bundle();
  bool worked = in_hand_.has_value();
  if (worked) commit_bundle();

  const SteadyTime now = workshop_->surroundings->steady();
  if (is_worker_) worked = poll(now) || worked;
  if (check_wanted_.exchange(false) || now >= next_check_) check_watched(now);

  std::unique_lock lock{mutex_};
  if (left_ && next_.filings.empty()) {
    lock.unlock();
    store_->leave();
    lock.lock();
    std::exchange(left_, nullptr)->open();
  }
  return worked;
}

void Clerk::take_bundle() {
  {
    const std::lock_guard lock{mutex_};
    if (next_.errands.empty() && next_.filings.empty()) return;
    in_hand_ = std::exchange(next_, {});
  }
  Batch& batch = in_hand_->batch;
  batch.now = workshop_->surroundings->wall();
  batch.sync = !batch.requests.empty() || std::ranges::any_of(in_hand_->filings, &Filing::sync);
  batch.writes.reserve(in_hand_->filings.size());
  for (Filing& filing : in_hand_->filings) batch.writes.push_back(std::move(filing.write));
  if (before_commit) before_commit(batch);
}

void Clerk::commit_bundle() {
  Committed committed = store_->commit(in_hand_->batch);
  const Bundle bundle = *std::exchange(in_hand_, std::nullopt);
  ++workshop_->commits;

  std::ranges::sort(committed.lost);
  for (std::size_t i = 0; i < bundle.batch.writes.size(); ++i) {
    const TaskWrite& write = bundle.batch.writes[i];
    if (std::ranges::binary_search(committed.lost, write.lease)) {
      post(write.lease, mail::LeaseLost{});
    } else {
      announce_write(bundle.filings[i], write);
    }
  }
  send_mail();

  for (std::size_t i = 0; i < bundle.errands.size(); ++i) {
    const Request& request = bundle.batch.requests[i];
    // An order may have ended the task.
    if (std::holds_alternative<Control>(request)) check_wanted_ = true;
    if (committed.replies[i].changed) trace_request(request, {committed.replies[i].cookie, 0});
    poll_wanted_ = true;
    bundle.errands[i]->reply = std::move(committed.replies[i]);
    bundle.errands[i]->answered.open();
  }
}

void Clerk::announce_write(const Filing& filing, const TaskWrite& write) {
  const bool stays = std::holds_alternative<std::monostate>(write.then);
  if (stays) post(write.lease, mail::Written{filing.length});
  if (!stays || !write.spawns.empty() || write.cancel_children_before != 0) poll_wanted_ = true;

  // Only now is the signal's key free, for a hook that has it sent again.
  for (const Entry& entry : write.entries) {
    if (entry.kind != EntryKind::signal_rejected) continue;
    workshop_->emit(RuntimeEvent::Kind::signal_rejected, filing.task_id, filing.task_name,
                    concat("signal `", entry.name,
                           "` is of the wrong shape: ", JsonMembers{entry.payload}.text("error")));
  }
  if (const auto* deferral = std::get_if<Deferral>(&write.then)) {
    workshop_->emit(RuntimeEvent::Kind::input_unreadable, filing.task_id, filing.task_name,
                    Failure::from_json(deferral->reason).message);
  } else if (const auto* conclusion = std::get_if<Conclusion>(&write.then)) {
    workshop_->emit(conclusion->status == TaskStatus::diverged ? RuntimeEvent::Kind::diverged
                                                               : RuntimeEvent::Kind::ended,
                    filing.task_id, filing.task_name,
                    workshop_->options.on_event ? describe_conclusion(*conclusion) : "");
    workshop_->watchers.tell(write.lease.task, Watchers::News::settled);
  } else if (!write.published.empty()) {
    workshop_->watchers.tell(write.lease.task, Watchers::News::published);
  }
}

bool Clerk::poll(SteadyTime now) {
  const TimePoint wall = workshop_->surroundings->wall();
  if (!poll_wanted_.exchange(false) && now < next_poll_ && !(next_work_ && *next_work_ <= wall)) {
    return false;
  }
  // Set first, so that room which is made from here on is not missed.
  lacked_room_ = true;
  const std::size_t room = claims_ ? workshop_->residency.room() : 0;
  Poll found = store_->poll(wall, room);
  if (found.claims.size() < room || !claims_) lacked_room_ = false;
  if (room != 0 && found.claims.size() == room) poll_wanted_ = true;

  wakeup_ = store_->wakeup();
  next_poll_ = now + wakeup_.interval;
  next_work_ = found.next_at;
  for (const Lease lease : found.lost) post(lease, mail::LeaseLost{});
  for (const Lease lease : found.notified) post(lease, mail::InboxChanged{});
  for (Claim& claim : found.claims) {
    workshop_->residency.change({}, Residency::newcomer);
    const Lease lease = claim.lease;
    post(lease, std::make_unique<Claim>(std::move(claim)));
  }
  send_mail();
  return !found.claims.empty() || !found.notified.empty() || !found.lost.empty();
}

/// Other processes end tasks too, and so does the store itself.
void Clerk::check_watched(SteadyTime now) {
  const std::vector<TaskKey> watched = workshop_->watchers.tasks();
  if (!watched.empty()) {
    for (const TaskKey task : store_->settled_among(watched)) {
      workshop_->watchers.tell(task, Watchers::News::settled);
    }
  }
  if (workshop_->rehearsal != nullptr) return;
  next_check_ = now + std::max(watch_interval, 50 * (workshop_->surroundings->steady() - now));
}

void Clerk::post(Lease lease, decltype(Mail::news) news) {
  outgoing_.resize(workshop_->mailboxes.size());
  outgoing_[workshop_->scheduler_of(lease.task)].push_back({lease, std::move(news)});
}

void Clerk::send_mail() {
  for (std::size_t i = 0; i < outgoing_.size(); ++i) {
    if (!outgoing_[i].empty()) workshop_->mailboxes[i]->post(outgoing_[i]);
    outgoing_[i].clear();
  }
}

void Clerk::wait() {
  const SteadyTime now = workshop_->surroundings->steady();
  const bool is_retrying = retry_delay_ != Duration{};
  const bool polls = is_worker_ && !is_retrying;
  Duration timeout = (is_retrying ? retry_at_ : next_check_) - now;
  if (polls) {
    timeout = std::min(timeout, poll_wanted_ ? Duration{} : next_poll_ - now);
    if (next_work_) {
      timeout =
          std::min({timeout, *next_work_ - workshop_->surroundings->wall(), wall_clock_check});
    }
  }
  asleep_ = true;
  if (!rung_ &&
      workshop_->crash_desk->doorbell.wait_for(timeout, polls ? wakeup_.descriptor : -1)) {
    poll_wanted_ = true;
  }
  asleep_ = false;
}

}  // namespace perdure::detail
