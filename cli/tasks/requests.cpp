// The commands that ask a store to change a task.

#include <algorithm>
#include <iostream>
#include <thread>

#include "cli/common/output.hpp"
#include "cli/query/task_store.hpp"
#include "cli/tasks/commands.hpp"
#include "cli/tasks/render.hpp"
#include "cli/tasks/values.hpp"
#include "runtime/store/payload.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::tasks {
namespace {

Json reply_json(const TaskRecord& task, bool changed) {
  Json answer;
  answer["changed"] = changed;
  answer["task"] = record_json(task);
  return answer;
}

/// `outcome` goes on from the task's title.
void print_reply(const Command& command, const TaskRecord& task, bool changed,
                 std::string_view outcome) {
  if (command.json) return print_json(reply_json(task, changed));
  print(concat(titled("Task", task.id), ' ', outcome, ".\n"));
}

std::string status_note(const TaskRecord& task) {
  return concat("; its status is ", to_string(task.status));
}

/// Waits for the task to end or be parked. A store that is away for a while is no failure.
query::TaskProgress wait_for(const query::TaskStore& store, const std::string& id,
                             std::optional<Duration> timeout) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  bool has_warned = false;
  for (Duration pause = 2ms;; pause = std::min<Duration>(pause * 2, 250ms)) {
    std::string state;
    try {
      query::TaskProgress progress = store.progress(id);
      if (progress.result) return progress;
      state = concat("it is still ", to_string(progress.task.status));
      if (const auto& reason = progress.deferral) {
        state += ", since " + *reason;
        if (!std::exchange(has_warned, true)) {
          std::cerr << "perdure: " << titled("task", id) << " waits for another build, since "
                    << printable(*reason) << '\n';
        }
      }
    } catch (const Error& error) {
      if (error.code() != Errc::unavailable) throw;
      state = error.what();
    }
    const auto waited = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start);
    if (timeout && waited >= *timeout) {
      fail(Errc::limit_exceeded, "the wait for ", titled("task", id), " timed out: ", state);
    }
    std::this_thread::sleep_for(timeout ? std::min(pause, *timeout - waited) : pause);
  }
}

void print_settled(const Command& command, const query::TaskProgress& settled, bool changed) {
  const TaskRecord& task = settled.task;
  const std::string& result = *settled.result;
  const bool succeeded = task.status == TaskStatus::succeeded;
  if (command.json) {
    Json answer = reply_json(task, changed);
    answer[succeeded ? "result" : "failure"] = payload_json(result);
    print_json(std::move(answer));
  } else if (succeeded) {
    const bool is_plain = !result.empty() && printable(result) == result;
    print((is_plain ? result : ascii_json(payload_json(result))) + '\n');
  }
  if (succeeded) return;
  const Failure failure = Failure::from_json(result);
  fail(failure.code, titled("task", task.id), task.status == TaskStatus::cancelled ? " was " : " ",
       to_string(task.status), ": ", failure.message);
}

std::string outcome_of(Control::Action action, const TaskRecord& task, bool changed) {
  switch (action) {
    case Control::Action::cancel:
    case Control::Action::terminate:
      if (has_ended(task.status)) {
        if (!changed) return "had ended already" + status_note(task);
        return task.status == TaskStatus::cancelled ? "is cancelled"
                                                    : "has ended" + status_note(task);
      }
      if (has_settled(task.status)) {
        return concat("has ", to_string(task.status),
                      ", and will see the request when it runs again; --force ends it now");
      }
      return changed ? "is asked to cancel, and may clean up first"
                     : "was asked to cancel before; --force ends it now";
    case Control::Action::pause:
      return changed ? "is paused" : "was paused already";
    case Control::Action::resume:
      return changed ? "is resumed" : "was not paused" + status_note(task);
    case Control::Action::retry:
      break;
  }
  return "will run again";
}

void control_queue(const ControlCommand& command, query::TaskStore& store) {
  const bool pause = command.control.action == Control::Action::pause;
  const auto before = store.find_queue(command.queue);
  const bool changed = pause != (before && before->paused);
  store.pause_queue(command.queue, pause);
  if (command.json) {
    Json answer;
    answer["changed"] = changed;
    answer["queue"] = command.queue;
    answer["paused"] = pause;
    return print_json(std::move(answer));
  }
  const char* const outcome = pause ? (changed ? " is paused" : " was paused already")
                                    : (changed ? " is resumed" : " was not paused");
  print(concat(titled("Queue", command.queue), outcome,
               !before ? "; it has no unfinished tasks and no limits.\n" : ".\n"));
}

}  // namespace

void SubmitCommand::run() const {
  check_name(name, "the task's name");
  check_name(id, "the task's id");
  Submission submission{.id = id,
                        .name = name,
                        .input = read_payload(input, "the input"),
                        .cookie = 0,
                        .options = options,
                        .check_name = !allow_unknown_name};
  query::TaskStore tasks{store, query::IfMissing::create};
  bool changed = false;
  try {
    changed = tasks.submit(std::move(submission));
  } catch (const Error& error) {
    if (error.code() != Errc::unknown_task) throw;
    fail(error.code(), error.what(), "; --allow-unknown-name submits it for a later worker");
  }
  if (wait) return print_settled(*this, wait_for(tasks, id, timeout), changed);
  const TaskRecord task = tasks.find(id);
  print_reply(*this, task, changed,
              changed ? "is submitted" : "was submitted before" + status_note(task));
}

void SignalCommand::run() const {
  check_name(name, "the signal's name");
  std::string value = read_payload(payload, "the payload");
  query::TaskStore tasks{store};
  const bool changed = tasks.signal({id, name, std::move(value), idempotency_key});
  print_reply(*this, tasks.find(id), changed,
              changed ? titled("is sent the signal", name)
                      : titled("was sent the signal", name) + " with this key before");
}

void ControlCommand::run() const {
  query::TaskStore tasks{store};
  if (!queue.empty()) return control_queue(*this, tasks);
  const bool changed = tasks.control(control);
  const TaskRecord task = tasks.find(control.id);
  print_reply(*this, task, changed, outcome_of(control.action, task, changed));
}

}  // namespace perdure::detail::tasks
