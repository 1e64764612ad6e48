#include "runtime/engine/committer.hpp"

#include <algorithm>

#include "runtime/engine/due_time.hpp"
#include "runtime/store/json_members.hpp"
#include "runtime/trace/task_events.hpp"
#include "schema/base/assert.hpp"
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

void Committer::wake() {
  woken_ = true;
  if (asleep_ && asleep_.exchange(false)) host_->executor.crashes->wakeup.notify();
}

std::shared_ptr<PendingRequest> Committer::request(Request request) {
  auto pending = std::make_shared<PendingRequest>();
  {
    const Lock lock{queue_mutex_};
    if (closed_) throw closed_error();
    next_.batch.requests.push_back(std::move(request));
    next_.requests.push_back(pending);
  }
  wake();
  return pending;
}

void Committer::submit(std::vector<PendingWrite>& writes, Caller caller) {
  {
    const Lock lock{queue_mutex_};
    if (is_worker_) std::ranges::move(writes, std::back_inserter(next_.writes));
  }
  writes.clear();
  if (caller == Caller::busy || !asleep_ || !commit_here()) wake();
}

bool Committer::commit_here() {
  if (!commit_mutex_.try_lock()) return false;
  const Lock committing{commit_mutex_, std::adopt_lock};
  if (current_) return false;
  try {
    take_batch();
    if (current_) commit_batch();
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    return false;
  }
  return !poll_wanted_ && !check_wanted_;
}

void Committer::room_made() {
  if (lacked_room_ && lacked_room_.exchange(false)) poll_soon();
}

void Committer::poll_soon() {
  poll_wanted_ = true;
  wake();
}

void Committer::join(const Worker& worker) {
  store_->join(worker);
  claims_ = is_worker_ = true;
  poll_soon();
}

void Committer::stop_claiming() { claims_ = false; }

void Committer::leave(std::shared_ptr<Latch> left) {
  {
    const Lock lock{queue_mutex_};
    is_worker_ = false;
    left_ = std::move(left);
  }
  wake();
}

void Committer::close() {
  const Lock committing{commit_mutex_};
  const Lock lock{queue_mutex_};
  closed_ = true;
  if (current_) current_->refuse_requests(closed_error());
  next_.refuse_requests(closed_error());
  next_ = {};
  current_.reset();
  store_.reset();
}

std::vector<PendingWrite> Committer::withdraw_writes() {
  const Lock lock{queue_mutex_};
  return std::exchange(next_.writes, {});
}

std::string Committer::outage() {
  const Lock lock{queue_mutex_};
  return outage_;
}

void Committer::set_outage(const std::string& cause) {
  Lock lock{queue_mutex_};
  const bool changes = cause.empty() != outage_.empty();
  outage_ = cause;
  lock.unlock();
  if (!changes) return;
  host_->telemetry.emit(
      cause.empty() ? RuntimeEvent::Kind::store_available : RuntimeEvent::Kind::store_unavailable,
      {}, {}, cause);
}

bool Committer::work() {
  woken_ = false;
  record_crash();
  if (retry_delay_ != Duration{} && host_->environment.steady() < retry_at_) {
    // A request that is sure to be refused should not wait for that.
    const Lock lock{queue_mutex_};
    if (!failure_lasts_ || next_.requests.empty()) return false;
  }
  try {
    if (retry_delay_ != Duration{}) poll_wanted_ = true;
    const bool worked = try_work();
    if (std::exchange(retry_delay_, {}) != Duration{}) set_outage({});
    return worked;
  } catch (const std::exception& error) {
    // The batch stays in hand and its tasks stay still, so nothing is lost however long this lasts.
    retry_delay_ = std::clamp<Duration>(2 * retry_delay_, milliseconds{10}, milliseconds{500});
    retry_at_ = host_->environment.steady() + retry_delay_;
    refuse_if_permanent(error);
    set_outage(error.what());
    return false;
  }
}

void Committer::PendingBatch::refuse_requests(const Error& error) {
  for (const auto& pending : std::exchange(requests, {})) {
    pending->reply.error.emplace(error.code(), error.what());
    pending->answered.open();
  }
  batch.requests.clear();
}

void Committer::refuse_if_permanent(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  failure_lasts_ =
      error != nullptr && (error->code() == Errc::io || error->code() == Errc::store_in_use ||
                           error->code() == Errc::unsupported);
  const Lock committing{commit_mutex_};
  if (!current_) return;
  current_->is_in_doubt = current_->is_in_doubt || !failure_lasts_;
  if (!failure_lasts_) return;
  if (!current_->is_in_doubt) {
    current_->refuse_requests(*error);
    if (current_->writes.empty()) current_.reset();
  }
  const Lock lock{queue_mutex_};
  next_.refuse_requests(*error);
}

void Committer::record_crash() {
  std::optional<Crash> crash = host_->executor.crashes->waiting();
  if (!crash) return;
  crash->limit = host_->options.max_crashes;
  try {
    store_->record_crash(*crash);
  } catch (const std::exception&) {
    // The process ends either way, and its next crash may be counted.
  }
  host_->executor.crashes->done();
}

bool Committer::try_work() {
  const Lock committing{commit_mutex_};
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!current_) take_batch();
  bool worked = current_.has_value();
  if (worked) commit_batch();

  const SteadyTime now = host_->environment.steady();
  if (is_worker_) worked = poll(now) || worked;
  if (check_wanted_.exchange(false) || now >= next_check_) check_watched(now);

  Lock lock{queue_mutex_};
  if (left_ && next_.writes.empty()) {
    lock.unlock();
    store_->leave();
    lock.lock();
    std::exchange(left_, nullptr)->open();
  }
  return worked;
}

void Committer::take_batch() {
  {
    const Lock lock{queue_mutex_};
    if (next_.requests.empty() && next_.writes.empty()) return;
    current_ = std::exchange(next_, {});
  }
  Batch& batch = current_->batch;
  batch.now = host_->environment.wall();
  batch.sync =
      !batch.requests.empty() || std::ranges::any_of(current_->writes, &PendingWrite::sync);
  batch.writes.reserve(current_->writes.size());
  for (PendingWrite& pending : current_->writes) batch.writes.push_back(std::move(pending.write));
}

void Committer::commit_batch() {
  Committed committed = store_->commit(current_->batch);
  const PendingBatch done = *std::exchange(current_, std::nullopt);
  ++host_->telemetry.commits;
  // A client would get the reply to another's request.
  PERDURE_ASSERT(committed.replies.size() == done.requests.size(), "the store gave ",
                 committed.replies.size(), " replies to ", done.requests.size(), " requests");

  std::ranges::sort(committed.lost);
  for (std::size_t i = 0; i < done.batch.writes.size(); ++i) {
    const TaskWrite& write = done.batch.writes[i];
    if (std::ranges::binary_search(committed.lost, write.lease)) {
      post(write.lease, mail::LeaseLost{});
    } else {
      announce_write(done.writes[i], write);
    }
  }
  send_mail();

  for (std::size_t i = 0; i < done.requests.size(); ++i) {
    const Request& request = done.batch.requests[i];
    // An order may have ended the task.
    if (std::holds_alternative<Control>(request)) check_wanted_ = true;
    if (committed.replies[i].changed) trace_request(request, {committed.replies[i].cookie, 0});
    poll_wanted_ = true;
    done.requests[i]->reply = std::move(committed.replies[i]);
    done.requests[i]->answered.open();
  }
}

void Committer::announce_write(const PendingWrite& pending, const TaskWrite& write) {
  const bool stays = std::holds_alternative<std::monostate>(write.then);
  if (stays) post(write.lease, mail::Written{pending.length});
  if (!stays || !write.spawns.empty() || write.cancel_children_before != 0) poll_wanted_ = true;

  // Only now is the signal's key free, for a hook that has it sent again.
  for (const Entry& entry : write.entries) {
    if (entry.kind != EntryKind::signal_rejected) continue;
    host_->telemetry.emit(RuntimeEvent::Kind::signal_rejected, pending.task_id, pending.task_name,
                          concat("signal `", entry.name, "` is of the wrong shape: ",
                                 JsonMembers{entry.payload}.text("error")));
  }
  if (const auto* deferral = std::get_if<Deferral>(&write.then)) {
    host_->telemetry.emit(RuntimeEvent::Kind::input_unreadable, pending.task_id, pending.task_name,
                          Failure::from_json(deferral->reason).message);
  } else if (const auto* conclusion = std::get_if<Conclusion>(&write.then)) {
    host_->telemetry.emit(conclusion->status == TaskStatus::diverged ? RuntimeEvent::Kind::diverged
                                                                     : RuntimeEvent::Kind::ended,
                          pending.task_id, pending.task_name,
                          host_->telemetry.has_hook() ? describe_conclusion(*conclusion) : "");
    watchers_->tell(write.lease.task, Watchers::News::settled);
  } else if (!write.published.empty()) {
    watchers_->tell(write.lease.task, Watchers::News::published);
  }
}

bool Committer::poll(SteadyTime now) {
  const TimePoint wall = host_->environment.wall();
  if (!poll_wanted_.exchange(false) && now < next_poll_ && !(next_work_ && *next_work_ <= wall)) {
    return false;
  }
  // Set first, so that room which is made from here on is not missed.
  lacked_room_ = true;
  const std::size_t room = claims_ ? residency_->room() : 0;
  Poll found = store_->poll(wall, room);
  if (found.claims.size() < room || !claims_) lacked_room_ = false;
  if (room != 0 && found.claims.size() == room) poll_wanted_ = true;

  wakeup_ = store_->wakeup();
  next_poll_ = now + wakeup_.interval;
  next_work_ = found.next_at;
  for (const Lease lease : found.lost) post(lease, mail::LeaseLost{});
  for (const Lease lease : found.notified) post(lease, mail::InboxChanged{});
  for (Claim& claim : found.claims) {
    residency_->change({}, Residency::newcomer);
    const Lease lease = claim.lease;
    post(lease, std::make_unique<Claim>(std::move(claim)));
  }
  send_mail();
  return !found.claims.empty() || !found.notified.empty() || !found.lost.empty();
}

/// Other processes end tasks too, and so does the store itself.
void Committer::check_watched(SteadyTime now) {
  const std::vector<TaskKey> watched = watchers_->tasks();
  if (!watched.empty()) {
    for (const TaskKey task : store_->settled_among(watched)) {
      watchers_->tell(task, Watchers::News::settled);
    }
  }
  next_check_ = now + std::max(watch_interval, 50 * (host_->environment.steady() - now));
}

void Committer::post(Lease lease, decltype(Mail::news) news) {
  outgoing_.resize(host_->executor.mailboxes.size());
  outgoing_[host_->executor.mailboxes.index_of(lease.task)].push_back({lease, std::move(news)});
}

void Committer::send_mail() {
  for (std::size_t i = 0; i < outgoing_.size(); ++i) {
    if (!outgoing_[i].empty()) host_->executor.mailboxes[i]->post(outgoing_[i]);
    outgoing_[i].clear();
  }
}

void Committer::wait() {
  const SteadyTime now = host_->environment.steady();
  const bool is_retrying = retry_delay_ != Duration{};
  const bool polls = is_worker_ && !is_retrying;
  Duration timeout = (is_retrying ? retry_at_ : next_check_) - now;
  if (polls) {
    timeout = std::min(timeout, poll_wanted_ ? Duration{} : next_poll_ - now);
    if (next_work_) {
      timeout = std::min({timeout, *next_work_ - host_->environment.wall(), wall_clock_check});
    }
  }
  asleep_ = true;
  if (!woken_ &&
      host_->executor.crashes->wakeup.wait_for(timeout, polls ? wakeup_.descriptor : -1)) {
    poll_wanted_ = true;
  }
  asleep_ = false;
}

}  // namespace perdure::detail
