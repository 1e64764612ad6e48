// The requests that wait, and the events that end them.

#include <algorithm>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/store/stored_messages.hpp"
#include "runtime/task/execution.hpp"
#include "runtime/task/failures.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

/// The kind of command that an event belongs to.
EntryKind command_of(EntryKind event) {
  switch (event) {
    case EntryKind::timer_fired:
      return EntryKind::timer;
    case EntryKind::signal:
    case EntryKind::signal_rejected:
      return EntryKind::receive;
    case EntryKind::child_succeeded:
    case EntryKind::child_failed:
      return EntryKind::spawn;
    default:
      return EntryKind::step;
  }
}

}  // namespace

std::span<const Sequence> Execution::awaited() const {
  if (const auto* wait = std::get_if<ask::Wait>(&body_->port().request->details))
    return wait->futures;
  return {&last_wait_, 1};
}

bool Execution::can_be_cancelled() const {
  const TaskRequest& request = *body_->port().request;
  return !progress_.cancelled && !request.unwinding && body_->port().shields == 0 &&
         !std::holds_alternative<ask::Drop>(request.details);
}

std::string Execution::describe_wait() const {
  constexpr std::size_t most_named = 4;
  std::string text = "waits for";
  const std::span<const Sequence> futures = awaited();
  for (const Sequence& sequence : futures.first(std::min(futures.size(), most_named))) {
    const Open& open = progress_.open.at(sequence);
    text += concat(&sequence == futures.data() ? " " : " or ",
                   describe_command(open.kind, open.name), " (sequence ", sequence, ")");
  }
  return futures.size() > most_named ? text + " or others" : text;
}

Execution::Next Execution::serve(const ask::Wait& wait) {
  const bool all_valid = std::ranges::all_of(wait.futures, [&](Sequence s) { return find(s); });
  if (wait.futures.empty() || !all_valid) {
    answer_with_error([&] {
      return std::make_exception_ptr(
          all_valid ? Error{Errc::invalid_argument, "cannot wait for the first of no futures"}
                    : Error{Errc::invalid_state, "this future is empty, moved from or detached"});
    });
    return {};
  }
  const std::optional<std::size_t> first = first_finished(wait.futures);
  if (!first) return block();
  for (const Sequence loser : wait.futures) at(loser).raced |= loser != wait.futures[*first];
  if (wait.sink != nullptr) {
    hand_over(at(wait.futures.front()), *wait.sink);
  } else {
    answer(*first);
  }
  return {};
}

std::optional<std::size_t> Execution::first_finished(std::span<const Sequence> futures) {
  std::optional<std::size_t> first;
  const Outcome* earliest = nullptr;
  for (std::size_t i = 0; i < futures.size(); ++i) {
    const auto& outcome = at(futures[i]).outcome;
    if (outcome && (earliest == nullptr || outcome->rank < earliest->rank)) {
      first = i;
      earliest = &*outcome;
    }
  }
  if (!first || answers_a_wait(earliest->kind)) return first;

  // A timer fires only while it is waited for, so one may have run out unnoticed before this step
  // or child finished. The journal's own times say so.
  Outcome fired{EntryKind::timer_fired, earliest->rank - 1, earliest->at};
  Open* timer = nullptr;
  for (std::size_t i = 0; i < futures.size(); ++i) {
    Open& open = at(futures[i]);
    if (open.kind == EntryKind::timer && !open.outcome &&
        open.issued_at + open.duration < fired.at) {
      first = i;
      timer = &open;
      fired.at = open.issued_at + open.duration;
    }
  }
  if (timer != nullptr) timer->outcome = fired;
  return first;
}

void Execution::hand_over(const Open& finished, ValueSink& sink) {
  const Outcome& outcome = *finished.outcome;
  if (outcome.kind == EntryKind::step_failed || outcome.kind == EntryKind::child_failed) {
    const Failure failure = Failure::from_json(outcome.payload);
    answer_with_error([&] {
      return finished.kind == EntryKind::step ? step_error(finished.name, failure)
                                              : task_error(finished.name, failure);
    });
  } else {
    fill(sink, outcome.payload.empty() ? "null" : std::string_view{outcome.payload}, finished.kind,
         finished.name, outcome.rank / 2 < journal_.recovered());
  }
}

void Execution::fill(ValueSink& sink, std::string_view payload, EntryKind kind,
                     std::string_view name, bool recovered) {
  constexpr std::size_t shown_bytes = 200;
  try {
    // Another build may have recorded a number that this one's type would change.
    if (recovered) sink.check()(payload);
    fiber_->on_own_heap(HeapTask{[&] { sink.read(payload); }});
  } catch (...) {
    throw Divergence{concat("the journal has ", plain_json(payload).substr(0, shown_bytes), " for ",
                            describe_command(kind, name), ", but the code cannot read that: ",
                            describe_exception(std::current_exception(), Errc::diverged).message)};
  }
  answer();
}

Execution::Next Execution::serve(const ask::WaitForSteps&) {
  const auto needed = std::ranges::find_if(unfinished_steps_, [&](Sequence sequence) {
    return !at(sequence).raced && !at(sequence).abandoned;
  });
  if (needed == unfinished_steps_.end()) {
    answer();
    return {};
  }
  last_wait_ = *needed;
  return block();
}

Execution::Next Execution::serve(const ask::Drop& drop) {
  Open& open = at(drop.future);
  if (open.call == nullptr) {
    progress_.open.erase(drop.future);
  } else {
    const bool is_failing = body_->port().request->unwinding && progress_.continuation.empty();
    if (open.raced || is_failing) abandon(drop.future, open);
    if (open.borrows) {
      last_wait_ = drop.future;
      return block();
    }
    open.dropped = true;
  }
  answer();
  return {};
}

Execution::Next Execution::block() {
  const Entry* command = journal_.next_command();
  const Entry* event = journal_.next_event();
  if (command != nullptr && (event == nullptr || command->position < event->position)) {
    if (command->sequence != 0) diverge(*command, describe_wait());
    journal_.take_command();
    return {};
  }
  if (event == nullptr) return journal_.has_events() ? Stop::writing : Stop::waiting;
  apply(journal_.take_event());
  return {};
}

void Execution::apply(Entry event) {
  progress_.clock = std::max(progress_.clock, event.at);
  if (event.kind == EntryKind::cancelled) {
    if (!can_be_cancelled()) diverge(event, describe_wait() + ", where it cannot be cancelled");
    apply_cancel();
    return;
  }

  Open* open = find(event.sequence);
  const EntryKind command = command_of(event.kind);
  // The task may have dropped a child's future after this was recorded.
  if (open == nullptr && command == EntryKind::spawn && event.sequence < progress_.next_sequence) {
    return;
  }
  if (open == nullptr || open->kind != command || open->outcome ||
      (answers_a_wait(event.kind) && std::ranges::count(awaited(), event.sequence) == 0)) {
    diverge(event, describe_wait());
  }

  if (command == EntryKind::step) apply_to_step(*open, event);
  if (open->call != nullptr || event.kind == EntryKind::signal_rejected) return;
  if (open->dropped) {
    progress_.open.erase(event.sequence);
  } else {
    open->outcome = Outcome{event.kind, 2 * event.position + 1, event.at, std::move(event.payload)};
  }
}

void Execution::apply_to_step(Open& step, const Entry& event) {
  if (event.kind == EntryKind::step_succeeded || event.kind == EntryKind::step_failed) {
    free_call(std::exchange(step.call, nullptr));
    unfinished_steps_.erase(event.sequence);
    // Without this, re-execution would list every step of the journal.
    if (!changed_steps_.empty() && changed_steps_.back() == event.sequence)
      changed_steps_.pop_back();
    return;
  }
  if (event.kind == EntryKind::step_revived) {
    step.attempts = 0;
    arm(step, {}, {});
  } else {
    const Failure failure = Failure::from_json(event.payload);
    step.attempts = failure.attempts;
    arm(step, failure.retry_at.value_or(TimePoint{}), backoff(step.retry, failure.attempts));
  }
  changed_steps_.push_back(event.sequence);
}

void Execution::apply_cancel() {
  progress_.cancelled = true;
  body_->port().cancelled = true;
  for (const Sequence sequence : unfinished_steps_) abandon(sequence, at(sequence));
  answer_with_error([&] { return task_error(identity_.id, {.code = Errc::cancelled}); });
}

void Execution::abandon(Sequence sequence, Open& step) {
  if (!std::exchange(step.abandoned, true)) changed_steps_.push_back(sequence);
}

void Execution::free_call(StepCall* call) {
  (call->previous != nullptr ? call->previous->next : body_->port().steps) = call->next;
  if (call->next != nullptr) call->next->previous = call->previous;
  fiber_->on_own_heap(HeapTask{[&] { delete call; }});
}

}  // namespace perdure::detail
