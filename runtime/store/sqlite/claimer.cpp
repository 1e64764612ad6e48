#include "runtime/store/sqlite/claimer.hpp"

#include <algorithm>
#include <map>

#include "runtime/store/sqlite/lifecycle.hpp"
#include "runtime/store/sqlite/queues.hpp"
#include "runtime/store/sqlite/reading.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// How many deadlines, and how many delays, one poll deals with, to keep its transaction short.
constexpr int chores_per_poll = 1000;

std::uint64_t room_to_hold(Database& db, const std::string& queue_name) {
  const QueueRow queue = load_queue(db, queue_name);
  return room_under(queue.limits.concurrency_per_worker, held_under_limit(db, queue));
}

/// When the queue lets a task start, if time alone can bring that about.
std::optional<TimePoint> opens_at(Database& db, const QueueRow& queue) {
  if (room_to_start(queue.limits, queue.paused, queue.started, held_under_limit(db, queue)) == 0) {
    return std::nullopt;
  }
  return next_start_at(db, queue);
}

}  // namespace

std::optional<TimePoint> Claimer::next_work(bool claiming) {
  auto next = db_.value<TimePoint>(
      "SELECT deadline FROM tasks INDEXED BY tasks_expiring"
      " WHERE deadline IS NOT NULL AND ended_at IS NULL AND NOT cancel_requested"
      " ORDER BY deadline LIMIT 1");
  if (!claiming) return next;
  const auto consider = [&](std::optional<TimePoint> at) {
    if (at && (!next || at < next)) next = at;
  };
  for (const Head& head : heads(Line::sleeping)) {
    if (room_to_hold(db_, head.queue) != 0) consider(head.due);
  }
  for (const Head& head : heads(Line::delayed)) {
    if (head.due != never) consider(head.due);
  }
  for (const Head& head : heads(Line::ready)) consider(opens_at(db_, load_queue(db_, head.queue)));
  return next;
}

std::vector<Claim> Claimer::claim(std::size_t max_claims) {
  max_claims_ = max_claims;
  cancel_overdue();
  if (max_claims != 0) {
    end_delays();
    wake_sleepers();
    start_pending();
  }
  return std::move(claims_);
}

std::optional<Claimer::Head> Claimer::head_from(Line line, const std::string& name,
                                                const std::string& queue) {
  Head head;
  StartCandidate& first = head.candidate;
  const bool found =
      line == Line::ready
          ? db_.query(
                   "SELECT name, queue, task, priority, turn FROM lanes INDEXED BY lanes_open"
                   " WHERE NOT saturated AND (name, queue) >= (?, ?)"
                   " ORDER BY name, queue, priority DESC, turn LIMIT 1",
                   name, queue)
                .next(head.name, head.queue, first.task, first.priority, first.turn)
          : db_.query(
                   "SELECT name, queue, key, due FROM tasks INDEXED BY tasks_due"
                   " WHERE due IS NOT NULL AND status = ? AND (name, queue) >= (?, ?)"
                   " ORDER BY name, queue, due, key LIMIT 1",
                   line == Line::delayed ? TaskStatus::pending : TaskStatus::running, name, queue)
                .next(head.name, head.queue, first.task, head.due);
  return found ? std::optional{std::move(head)} : std::nullopt;
}

std::vector<Claimer::Head> Claimer::heads(Line line) {
  std::vector<Head> found;
  for (auto head = head_from(line, "", ""); head;) {
    const auto name = worker_.names.lower_bound(head->name);
    if (name == worker_.names.end()) break;
    if (*name == head->name) {
      found.push_back(*head);
      // Names have no zero byte, so none lies between these two.
      head = head_from(line, *name, head->queue + '\1');
    } else {
      head = head_from(line, *name, "");
    }
  }
  return found;
}

bool Claimer::advance(Line line, Head& head) {
  auto next = head_from(line, head.name, head.queue);
  if (!next || next->name != head.name || next->queue != head.queue) return false;
  head = std::move(*next);
  return true;
}

void Claimer::cancel_overdue() {
  Lifecycle lifecycle{db_, now_};
  for (const TaskKey key :
       db_.column<TaskKey>("SELECT key FROM tasks INDEXED BY tasks_expiring"
                           " WHERE deadline <= ? AND ended_at IS NULL AND NOT cancel_requested"
                           " ORDER BY deadline LIMIT ?",
                           now_, chores_per_poll)) {
    TaskRow task = load_task(db_, key);
    lifecycle.control(task, Control::Action::cancel, Cancellation::deadline);
  }
}

void Claimer::end_delays() {
  auto delayed = heads(Line::delayed);
  for (int done = 0; done < chores_per_poll && !delayed.empty(); ++done) {
    const auto head = std::ranges::min_element(delayed, {}, &Head::due);
    if (head->due > now_) return;
    TaskRow task = load_task(db_, head->candidate.task);
    task.due.reset();
    save_task(db_, task);
    if (!advance(Line::delayed, *head)) delayed.erase(head);
  }
}

void Claimer::wake_sleepers() {
  auto sleeping = heads(Line::sleeping);
  while (!sleeping.empty() && !has_enough()) {
    const auto head = std::ranges::min_element(sleeping, {}, [](const Head& one) {
      return std::pair{one.due, one.candidate.task};
    });
    if (head->due > now_) return;
    const bool has_room = room_to_hold(db_, head->queue) != 0;
    if (has_room) take(load_task(db_, head->candidate.task));
    if (!has_room || !advance(Line::sleeping, *head)) sleeping.erase(head);
  }
}

void Claimer::start_pending() {
  if (has_enough()) return;
  std::map<std::string, std::vector<Head>> by_queue;
  for (const Head& head : heads(Line::ready)) by_queue[head.queue].push_back(head);
  std::multimap<std::int64_t, std::string> line;
  for (const auto& queue : by_queue) line.emplace(load_queue(db_, queue.first).served, queue.first);

  while (!line.empty() && !has_enough()) {
    const std::string queue = line.extract(line.begin()).mapped();
    if (start_one(queue, by_queue[queue])) line.emplace(worker_.served, queue);
  }
}

bool Claimer::start_one(const std::string& queue_name, std::vector<Head>& heads) {
  const QueueRow queue = load_queue(db_, queue_name);
  const auto opens = opens_at(db_, queue);
  if (heads.empty() || !opens || *opens > now_) return false;

  TaskRow task =
      load_task(db_, std::ranges::min(heads, starts_before, &Head::candidate).candidate.task);
  if (task.options.deadline && *task.options.deadline <= now_) {
    // There were more deadlines than one poll deals with.
    Lifecycle{db_, now_}.control(task, Control::Action::cancel, Cancellation::deadline);
    return false;
  }
  record_start(db_, queue, task.options.queue_key, now_, ++worker_.served);
  take(std::move(task));

  // The start has moved its key in the lanes of every name.
  for (auto head = heads.begin(); head != heads.end();) {
    head = advance(Line::ready, *head) ? head + 1 : heads.erase(head);
  }
  return true;
}

void Claimer::take(TaskRow task) {
  const bool claimed_before = std::exchange(task.run_claimed, true);
  task.status = TaskStatus::running;
  task.started = true;
  task.held = true;
  task.due.reset();
  task.build = worker_.build;
  ++task.generation;
  save_task(db_, task);
  claims_.push_back(
      {.lease = {task.key, task.generation},
       .id = std::move(task.id),
       .name = std::move(task.name),
       .cookie = task.cookie,
       .input = input_of(db_, task.key),
       .first_sequence = task.first_sequence,
       .entries = db_.journals().length(task.key),
       .started = claimed_before,
       .snapshot_build_id =
           db_.value<std::string>("SELECT build_id FROM snapshots WHERE task = ?", task.key),
       .distrust_snapshot = task.distrust_snapshot,
       .inbox_version = task.inbox_version,
       .clock = db_.value<TimePoint>("SELECT run_clock FROM tasks WHERE key = ?", task.key)
                    .value_or(TimePoint{}),
       .has_scarce_place = load_queue(db_, task.options.queue).limits.concurrency_per_worker != 0});
  input_bytes_ += claims_.back().input.size();
}

bool Claimer::has_enough() const {
  return claims_.size() >= max_claims_ || input_bytes_ >= claim_input_bytes;
}

}  // namespace perdure::detail::sqlite_store
