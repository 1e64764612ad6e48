#include "tests/store/suite/model.hpp"

#include <utility>

namespace perdure::test {

namespace {

constexpr auto all_children = ~std::uint64_t{0};

void stir(ModelTask& task) {
  task.unread = task.untold = true;
  if (!task.held) task.wake_at = TimePoint::min();
}

void post(ModelTask& task, Message::Kind kind, const std::string& name, std::uint64_t sequence,
          const std::string& payload) {
  task.inbox.insert(describe({0, kind, name, sequence, payload, {}}));
  stir(task);
}

void revive(ModelTask& task) {
  task.status = task.started ? TaskStatus::running : TaskStatus::pending;
  task.wake_at = TimePoint::min();
  task.ended_at.reset();
  task.result.clear();
}

}  // namespace

std::string name_of(Errc code) { return "error " + std::to_string(static_cast<int>(code)); }

std::string gist(const std::string& payload) {
  return payload.starts_with('{') ? name_of(Failure::from_json(payload).code) : payload;
}

std::string describe(const Message& message) {
  return std::to_string(static_cast<int>(message.kind)) + " " + message.name + " " +
         std::to_string(message.sequence) + " " + gist(message.payload);
}

std::string Model::answer(const Request& request) {
  const auto found = tasks.find(std::visit([](const auto& one) { return one.id; }, request));
  if (const auto* submission = std::get_if<Submission>(&request)) {
    if (found == tasks.end()) {
      create(*submission);
      return "changed";
    }
    const Submission& first = found->second.submission;
    const bool same = first.name == submission->name && first.input == submission->input;
    return same ? "unchanged" : name_of(Errc::conflict);
  }
  if (found == tasks.end()) return name_of(Errc::unknown_task);
  ModelTask& task = found->second;
  if (const auto* order = std::get_if<Control>(&request)) return control(task, order->action);

  const auto& signal = std::get<Signal>(request);
  const std::string key = signal.name + " " + signal.idempotency_key;
  if (task.signal_keys.contains(key)) return "unchanged";
  if (has_ended(task.status)) return name_of(Errc::invalid_state);
  if (!signal.idempotency_key.empty()) task.signal_keys.insert(key);
  post(task, Message::Kind::signal, signal.name, 0, signal.payload);
  return "changed";
}

ModelTask& Model::create(const Submission& submission) {
  ModelTask& task = tasks[submission.id];
  task.submission = submission;
  task.input = submission.input;
  task.order = ++submissions_;
  return task;
}

std::string Model::control(ModelTask& task, Control::Action action) {
  using enum TaskStatus;
  using enum Control::Action;
  const TaskStatus status = task.status;
  if (action == cancel || action == terminate) {
    if (has_ended(status)) return "unchanged";
    if (action == terminate || !task.started) {
      end(task, cancelled, name_of(Errc::cancelled));
      return "changed";
    }
    if (std::exchange(task.cancel_requested, true)) return "unchanged";
    if (status == paused) task.status = running;
  } else if (action == pause) {
    if (status == paused) return "unchanged";
    if (status != pending && status != running) return name_of(Errc::invalid_state);
    task.status = paused;
  } else if (action == resume) {
    if (status != paused) return "unchanged";
    task.status = task.started ? running : pending;
  } else {
    if (status != failed && status != diverged) return name_of(Errc::invalid_state);
    revive(task);
    for (auto entry = task.journal.rbegin();
         status == failed && entry != task.journal.rend() && entry->kind != EntryKind::step;
         ++entry) {
      if (entry->kind == EntryKind::step_failed) entry->kind = EntryKind::step_revived;
    }
    return "changed";
  }
  stir(task);
  return "changed";
}

void Model::end(ModelTask& task, TaskStatus status, const std::string& result) {
  task.status = status;
  task.result = result;
  task.held = false;
  if (!has_ended(status)) return;
  task.started = false;
  task.ended_at = now;
  const auto parent = tasks.find(std::exchange(task.attached_to, ""));
  if (parent != tasks.end() &&
      (!has_ended(parent->second.status) || parent->second.status == TaskStatus::failed)) {
    post(parent->second,
         status == TaskStatus::succeeded ? Message::Kind::child_succeeded
                                         : Message::Kind::child_failed,
         "", task.spawned_by, result);
  }
  cancel_children(task.submission.id, all_children, false);
}

void Model::cancel_children(const std::string& parent, std::uint64_t before, bool detach) {
  for (auto& [id, child] : tasks) {
    if (child.attached_to != parent || child.spawned_by >= before) continue;
    if (detach) child.attached_to.clear();
    control(child, Control::Action::cancel);
  }
}

bool Model::write(const std::string& id, const TaskWrite& write,
                  const std::vector<Message>& consumed) {
  ModelTask& task = tasks.at(id);
  if (!task.held || task.generation != write.lease.generation) return false;
  task.journal.insert(task.journal.end(), write.entries.begin(), write.entries.end());
  for (const Message& message : consumed) task.inbox.extract(describe(message));
  for (const auto& [submission, sequence] : write.spawns) {
    if (tasks.contains(submission.id)) {
      post(task, Message::Kind::child_failed, "", sequence, name_of(Errc::conflict));
    } else {
      ModelTask& child = create(submission);
      child.attached_to = id;
      child.spawned_by = sequence;
    }
  }
  for (const std::uint64_t sequence : write.detached) {
    for (auto& [child_id, child] : tasks) {
      if (child.attached_to == id && child.spawned_by == sequence) child.attached_to.clear();
    }
  }
  cancel_children(id, write.cancel_children_before, false);

  if (const auto* release = std::get_if<Release>(&write.then)) {
    task.held = false;
    task.wake_at = task.unread ? TimePoint::min() : release->wake_at;
  } else if (const auto* next = std::get_if<Continuation>(&write.then)) {
    task.held = task.claimed_in_run = false;
    task.wake_at = TimePoint::min();
    task.input = next->input;
    task.journal.clear();
    cancel_children(id, all_children, true);
  } else if (const auto* conclusion = std::get_if<Conclusion>(&write.then)) {
    end(task, conclusion->status, conclusion->result);
  }
  return true;
}

void Model::replace_worker(std::set<std::string> new_names) {
  names = std::move(new_names);
  for (auto& [id, task] : tasks) {
    if (std::exchange(task.held, false)) task.wake_at = TimePoint::min();
    if (task.status == TaskStatus::diverged && names.contains(task.submission.name)) revive(task);
  }
}

void Model::cancel_overdue() {
  for (auto& [id, task] : tasks) {
    if (task.submission.options.deadline.value_or(TimePoint::max()) <= now &&
        !task.cancel_requested) {
      control(task, Control::Action::cancel);
    }
  }
}

bool Model::can_claim(const ModelTask& task, TimePoint at) const {
  if (task.held || task.status > TaskStatus::running || !names.contains(task.submission.name)) {
    return false;
  }
  const SubmitOptions& options = task.submission.options;
  if (task.started ? task.wake_at.value_or(TimePoint::max()) > at : options.start_at > at) {
    return false;
  }
  const QueueRecord& queue = queues.at(options.queue);
  std::uint32_t held = 0;
  std::uint32_t started = 0;
  std::uint32_t in_key = 0;
  for (const auto& [id, other] : tasks) {
    if (other.submission.options.queue != options.queue || !other.started) continue;
    ++started;
    if (other.held) ++held;
    if (other.submission.options.queue_key == options.queue_key) ++in_key;
  }
  std::uint32_t recent = 0;
  for (const auto& [name, time] : starts_) {
    if (name == options.queue && time > at - queue.limits.per) ++recent;
  }
  const auto fits = [](std::uint32_t count, std::uint32_t most) { return !most || count < most; };
  return fits(held, queue.limits.concurrency_per_worker) &&
         (task.started ||
          (!queue.paused && fits(started, queue.limits.concurrency) &&
           fits(in_key, queue.limits.concurrency_per_key) && fits(recent, queue.limits.starts)));
}

bool Model::outranks(const ModelTask& a, const ModelTask& b) {
  if (a.started || b.started) return !b.started;
  const SubmitOptions& first = a.submission.options;
  const SubmitOptions& second = b.submission.options;
  if (first.queue != second.queue) return false;
  if (first.priority != second.priority) return first.priority > second.priority;
  return first.queue_key == second.queue_key && a.order < b.order;
}

void Model::claim(ModelTask& task) {
  if (!task.started) starts_.emplace(task.submission.options.queue, now);
  task.status = TaskStatus::running;
  task.started = task.held = task.claimed_in_run = true;
  task.untold = false;
}

}  // namespace perdure::test
