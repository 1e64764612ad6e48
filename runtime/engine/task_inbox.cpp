#include "runtime/engine/task_inbox.hpp"

#include "runtime/engine/schedule_task.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/task/failures.hpp"
#include "runtime/trace/task_events.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

constexpr std::uint32_t first_page_size = 16;
constexpr std::uint32_t later_page_size = 256;

/// Why `payload` cannot be the future's value, or nothing if it can. Then it is as the journal
/// should keep it.
std::optional<std::string> misfit(const Open& future, std::string& payload) {
  try {
    if (std::string stored = future.check(payload); !stored.empty()) payload = std::move(stored);
    return std::nullopt;
  } catch (...) {
    return describe_exception(std::current_exception(), Errc::task_failed).message;
  }
}

}  // namespace

DueTime timer_due(const Execution& execution, const Open& timer) {
  // A task's own time runs ahead of a wall clock that has stepped back, and its timers keep it
  // ahead. A schedule that went by it would fire every later tick early.
  if (execution.identity().name == schedule_task_name) {
    return {.wall = timer.issued_at + timer.duration};
  }
  return {timer.steady_due, timer.due};
}

void TaskInbox::refresh(Connection& store, TaskKey task) {
  if (stale_) read_page(store, task, first_page_size);
  stale_ = false;
}

void TaskInbox::read_all(Connection& store, TaskKey task) {
  for (has_more_ = true; has_more_;) read_page(store, task, later_page_size);
}

void TaskInbox::read_page(Connection& store, TaskKey task, std::uint32_t size) {
  Inbox news = store.read_inbox(task, last_number_, size);
  has_more_ = news.messages.size() == size;
  if (!news.messages.empty()) last_number_ = news.messages.back().number;
  version_ = news.version;
  cancel_requested_ = news.cancel_requested;
  paused_ = news.paused;
  for (Message& message : news.messages) {
    auto& queue = message.kind == Message::Kind::signal ? signals_[message.name] : children_;
    queue.push_back(std::move(message));
  }
}

bool TaskInbox::has_awaited(Execution& execution) const {
  return std::ranges::any_of(execution.awaited(), [&](Sequence sequence) {
    const Open& open = execution.at(sequence);
    return open.kind == EntryKind::receive
               ? signals_.contains(open.name)
               : std::ranges::count(children_, sequence, &Message::sequence) != 0;
  });
}

void TaskInbox::answer_wait(Execution& execution, const TaskHost& host, TaskKey task,
                            ClockReading now) {
  // A task that takes one signal and continues as new should not read its whole backlog each time.
  const auto is_step = [&](Sequence sequence) {
    return execution.at(sequence).kind == EntryKind::step;
  };
  while (has_more_ && !std::ranges::all_of(execution.awaited(), is_step) &&
         !has_awaited(execution)) {
    read_page(*host.reader, task, later_page_size);
  }
  // After a time with no worker, several may have come. Signals go by their order in the inbox.
  Sequence signal = 0;
  const Message* message = nullptr;
  Sequence timer = 0;
  TimePoint due = TimePoint::max();
  for (const Sequence sequence : execution.awaited()) {
    const Open& open = execution.at(sequence);
    if (open.kind == EntryKind::timer) {
      if (timer_due(execution, open).has_come(now) && open.due < due) {
        timer = sequence;
        due = open.due;
      }
    } else if (const auto queue =
                   open.kind == EntryKind::receive ? signals_.find(open.name) : signals_.end();
               queue != signals_.end() &&
               (message == nullptr || queue->second.front().number < message->number)) {
      signal = sequence;
      message = &queue->second.front();
    }
  }
  if (message == nullptr && timer == 0) return;

  const bool signal_first = message != nullptr && message->sent_at <= due;
  const bool child_first = std::ranges::any_of(children_, [&](const Message& child) {
    return (signal_first ? child.number < message->number : child.sent_at < due) &&
           std::ranges::count(execution.awaited(), child.sequence) != 0;
  });
  if (child_first) return;
  if (signal_first) {
    deliver_signal(execution, host, signal);
    return;
  }
  const Open& fired = execution.at(timer);
  record_task_timer(execution.identity().id, execution.identity().owner, timer, unix_ns(due), true);
  execution.record(EntryKind::timer_fired, timer, {},
                   std::max(now.wall, fired.issued_at + fired.duration));
}

void TaskInbox::deliver_signal(Execution& execution, const TaskHost& host, Sequence sequence) {
  const Open& receive = execution.at(sequence);
  const auto queue = signals_.find(receive.name);
  Message message = std::move(queue->second.front());
  queue->second.pop_front();
  if (queue->second.empty()) signals_.erase(queue);
  execution.unwritten().consumed.push_back(message.number);

  const TaskIdentity& task = execution.identity();
  const TimePoint wall = host.environment.wall();
  if (const auto why = misfit(receive, message.payload)) {
    execution.unwritten().set_aside.push_back(message.number);
    execution.record(
        EntryKind::signal_rejected, sequence,
        concat(R"({"error":)", json_string(*why), R"(,"payload":)", message.payload, "}"), wall);
  } else {
    record_task_signal(task.id, task.owner, message.name, true);
    execution.record(EntryKind::signal, sequence, std::move(message.payload), wall);
  }
}

void TaskInbox::deliver_children(Execution& execution) {
  for (; !children_.empty(); children_.pop_front()) {
    Message& message = children_.front();
    execution.unwritten().consumed.push_back(message.number);
    const Open* child = execution.find(message.sequence);
    if (child == nullptr) continue;

    bool succeeded = message.kind == Message::Kind::child_succeeded;
    if (const auto why = succeeded ? misfit(*child, message.payload) : std::nullopt) {
      succeeded = false;
      message.payload = Failure{Errc::task_failed,
                                "its result is not of the type that its parent awaits: " + *why}
                            .to_json();
    }
    // Dated by the child's end, which decides a race with a timer.
    execution.record(succeeded ? EntryKind::child_succeeded : EntryKind::child_failed,
                     message.sequence, std::move(message.payload), message.sent_at);
  }
}

}  // namespace perdure::detail
