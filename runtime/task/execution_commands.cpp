// The requests that a task's journal records, and the others that never wait for an event.

#include <perdure/time.hpp>

#include <boost/uuid/uuid.hpp>
#include <boost/uuid/uuid_io.hpp>

#include <cmath>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/memory/block_watch.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/task/execution.hpp"
#include "runtime/task/failures.hpp"
#include "runtime/trace/task_events.hpp"
#include "runtime/values/arguments.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

constexpr std::size_t max_log_line_bytes = 64 * 1024;

void check_policy(const RetryPolicy& retry) {
  if (!(retry.multiplier >= 1)) {
    fail(Errc::invalid_argument, "its retry multiplier is ", retry.multiplier,
         ", and must be at least 1");
  }
}

/// Copies `call` to the process heap, and returns whether the copy still points into the task.
bool copy_refers_to(const Fiber& fiber, const StepCall& call, std::unique_ptr<StepCall>& copy) {
  const BlockWatch watch{BlockWatch::Frees::on_this_thread};
  copy = call.copy();
  return watch.points_to([&](Address target) { return fiber.holds(target); });
}

template <class Call>
CallRecord record_call(const Call& call, const Fiber& task, ArgumentRecording recording) {
  if (recording.hide && recording.may_change) return {};
  ArgumentRecorder recorder{this_program(), task, recording};
  call.visit(recorder);
  return std::move(recorder).finish();
}

std::string_view name_of(Port::Drawn what) {
  return what == Port::Drawn::now ? "now" : what == Port::Drawn::random ? "random" : "uuid";
}

}  // namespace

/// Runs `check`, and throws in the task whatever is wrong with the request.
template <class Check>
bool Execution::passes(Check check, std::string_view operation, std::string_view name) {
  Errc code = Errc::invalid_argument;
  std::string cause;
  try {
    check();
    return true;
  } catch (const Error& error) {
    code = error.code();
    cause = error.what();
  } catch (...) {
    cause = describe_exception(std::current_exception(), code).message;
  }
  const std::string message =
      concat("cannot ", operation, " `", name.substr(0, max_name_bytes), "`: ", cause);
  answer_with_error([&] { return std::make_exception_ptr(Error{code, message}); });
  return false;
}

const Entry* Execution::recorded_command() {
  const Entry* command = journal_.next_command();
  for (; command != nullptr && command->sequence == 0; command = journal_.next_command()) {
    progress_.clock = std::max(progress_.clock, journal_.take_command().at);
  }
  return command;
}

std::optional<Entry> Execution::match(EntryKind kind, std::string_view name) {
  const Entry* recorded = recorded_command();
  if (recorded == nullptr) recorded = journal_.leftover_wait();
  if (recorded == nullptr) return std::nullopt;
  if (recorded->kind != kind || recorded->name != name ||
      recorded->sequence != progress_.next_sequence) {
    diverge(*recorded, concat("asks for ", describe_command(kind, name), " (sequence ",
                              progress_.next_sequence, ")"));
  }
  ++progress_.next_sequence;
  progress_.clock = std::max(progress_.clock, recorded->at);
  return journal_.take_command();
}

const Entry& Execution::issue(EntryKind kind, std::string_view name, std::string payload,
                              Numbered numbered) {
  Entry command{.kind = kind,
                .sequence = numbered == Numbered::yes ? progress_.next_sequence++ : 0,
                .at = environment_->wall(),
                .name = std::string{name},
                .payload = std::move(payload)};
  append(command);
  return unwritten_.entries.emplace_back(std::move(command));
}

Open& Execution::open_command(const Entry& command) {
  answer(command.sequence);
  return progress_.open[command.sequence] =
             Open{.kind = command.kind, .name = command.name, .issued_at = command.at};
}

void Execution::arm(Open& open, TimePoint due, Duration duration) const {
  open.due = due;
  open.duration = duration;
  // If the wall clock has stepped back, the wait is still no longer than it was to begin with.
  open.steady_due =
      environment_->steady() + std::clamp(due - environment_->wall(), Duration{}, duration);
}

void Execution::require_same_values(const Entry& command, const CallRecord& recorded,
                                    const CallRecord& now) {
  const std::string difference = find_difference(recorded, now);
  if (difference.empty()) return;
  // If either side hides its arguments, this message must too, since it is stored.
  const bool shows = !recorded.arguments.empty() && !now.arguments.empty();
  diverge(
      command,
      concat("gives it other values: ", difference,
             shows ? concat(". The journal has the arguments ", recorded.arguments,
                            ", and the code gives ", now.arguments)
                   : "",
             ". The usual causes are a loop over a hash table or a Protobuf map, whose order "
             "differs in each process; a clock, a random number or a global that is read "
             "outside a step; and a change of code that `patched` does not guard. If the values "
             "may differ, set `arguments_may_change` in its options"));
}

Execution::Next Execution::serve(const ask::StartStep& step) {
  std::unique_ptr<StepCall> copy;
  CallRecord call;
  const auto check = [&] {
    check_name(step.name, "its name");
    check_policy(step.retry);
    const bool borrows = copy_refers_to(*fiber_, *step.call, copy);
    call = record_call(*copy, *fiber_, step.recording);
    call.borrows = borrows;
  };
  if (!passes(check, "start step", step.name)) return {};

  const Address closure = address_of(step.call->bytes().data());
  note_step_functions({closure, closure + step.call->bytes().size()});

  const std::optional<Entry> matched = match(EntryKind::step, step.name);
  const bool recovered = matched.has_value();
  const Entry* command = recovered ? &*matched : nullptr;
  if (std::string payload = call.to_json(); !recovered) {
    command = &issue(EntryKind::step, step.name, std::move(payload));
  } else if (command->payload != payload) {
    const CallRecord recorded = CallRecord::from_json(command->payload);
    require_same_values(*command, recorded, call);
    // Either build's step may be the one that refers to the task, unless this one's will never run.
    const Entry* event = call.borrows ? journal_.find_event(command->sequence) : nullptr;
    const bool is_over = event != nullptr && (event->kind == EntryKind::step_succeeded ||
                                              event->kind == EntryKind::step_failed);
    call.borrows = recorded.borrows || (call.borrows && !is_over);
  }

  Open& open = open_command(*command);
  open.call = step.call;
  open.retry = step.retry;
  open.timeout = to_duration(step.timeout);
  open.borrows = call.borrows;
  open.in_doubt = recovered;
  if (!recovered) open.first_copy = std::move(copy);
  open.starts_after = journal_.length();
  step.call->next = std::exchange(body_->port().steps, step.call);
  if (step.call->next != nullptr) step.call->next->previous = step.call;
  unfinished_steps_.insert(command->sequence);
  changed_steps_.push_back(command->sequence);
  return {};
}

Execution::Next Execution::serve(const ask::StartTimer& timer) {
  std::optional<Entry> command = match(EntryKind::timer, {});
  if (!command) {
    const TimePoint wall = environment_->wall();
    progress_.clock = std::max(progress_.clock, wall);
    const auto* until = std::get_if<TimePoint>(&timer.when);
    const Duration duration =
        until != nullptr ? to_duration(*until - progress_.clock) : std::get<Duration>(timer.when);
    command =
        issue(EntryKind::timer, {},
              Json{{"due_us", unix_us(wall + duration)}, {"duration_us", duration.count()}}.dump());
    record_task_timer(identity_.id, identity_.owner, command->sequence, unix_ns(wall + duration),
                      false);
  }
  const Json times = Json::parse(command->payload);
  arm(open_command(*command),
      TimePoint{to_duration(Duration{times.at("due_us").get<std::int64_t>()})},
      to_duration(Duration{times.at("duration_us").get<std::int64_t>()}));
  return {};
}

Execution::Next Execution::serve(const ask::StartReceive& receive) {
  if (!passes([&] { check_name(receive.name, "its name"); }, "receive", receive.name)) return {};
  std::optional<Entry> command = match(EntryKind::receive, receive.name);
  if (!command) command = issue(EntryKind::receive, receive.name, {});
  open_command(*command).check = receive.check;
  return {};
}

Execution::Next Execution::serve(const ask::SpawnChild& spawn) {
  Submission child{.id = spawn.options->id.empty()
                             ? concat(identity_.id, '/', progress_.next_sequence)
                             : spawn.options->id,
                   .name = std::string{spawn.name},
                   .input = {},
                   .options = spawn.options->submit};
  CallRecord call;
  const auto check = [&] {
    check_submission(child);
    child.input = spawn.input->write();
    call = record_call(*spawn.input, *fiber_,
                       {spawn.options->hide_arguments, spawn.options->arguments_may_change});
  };
  if (!passes(check, "spawn", spawn.name)) return {};

  const std::string& id = call.id = child.id;
  std::optional<Entry> command = match(EntryKind::spawn, spawn.name);
  if (!command) {
    command = issue(EntryKind::spawn, spawn.name, call.to_json());
    spawns_end_ = journal_.length();
    child.cookie = environment_->cookie(id);
    record_task_submitted(id, {child.cookie, 0}, child.name);
    unwritten_.spawns.push_back({std::move(child), command->sequence});
  } else {
    const CallRecord recorded = CallRecord::from_json(command->payload);
    if (recorded.id != id) {
      diverge(*command,
              concat("gives the child the id `", id, "`, not ", json_string(recorded.id)));
    }
    require_same_values(*command, recorded, call);
  }
  fiber_->on_own_heap(HeapTask{[&] { *spawn.id = id; }});
  open_command(*command).check = spawn.check;
  return {};
}

void Execution::confirm_children() {
  children_known_before_ = progress_.next_sequence;
  awaits_children_ = false;
}

std::string Execution::refusal_of(Sequence child) {
  const std::optional<Outcome>& outcome = at(child).outcome;
  const Entry* event = journal_.find_event(child);
  const EntryKind kind = outcome            ? outcome->kind
                         : event != nullptr ? event->kind
                                            : EntryKind::spawn;
  if (kind != EntryKind::child_failed) return {};
  const std::string& failure = outcome ? outcome->payload : event->payload;
  const Errc code = Failure::from_json(failure).code;
  return code == Errc::conflict || code == Errc::unknown_task ? failure : "";
}

Execution::Next Execution::serve(const ask::Detach& detach) {
  std::optional<Entry> command = match(EntryKind::detach, detach.id);
  if (!command) {
    // Nothing would hear later that the child could not be made.
    awaits_children_ = detach.child >= children_known_before_;
    if (awaits_children_) return Stop::writing;
    command = issue(EntryKind::detach, detach.id, refusal_of(detach.child));
    unwritten_.detached.push_back(detach.child);
  }
  if (command->payload.empty()) {
    answer();
  } else {
    const Failure refusal = Failure::from_json(command->payload);
    answer_with_error([&] { return task_error(detach.id, refusal); });
  }
  return {};
}

std::string Execution::draw_value(Port::Drawn what) const {
  const auto word = [&](std::uint64_t index) {
    return environment_->random(identity_.id, 2 * progress_.next_sequence + index);
  };
  if (what == Port::Drawn::now) {
    return std::to_string(unix_us(std::max(progress_.clock, environment_->wall())));
  }
  if (what == Port::Drawn::random) return std::to_string(word(0));
  const std::array words{word(0), word(1)};
  boost::uuids::uuid uuid{};
  std::memcpy(uuid.begin(), words.data(), sizeof words);
  uuid.begin()[6] = (uuid.begin()[6] & 0x0f) | 0x40;  // Version 4.
  uuid.begin()[8] = (uuid.begin()[8] & 0x3f) | 0x80;  // The usual variant.
  return json_string(boost::uuids::to_string(uuid));
}

Execution::Next Execution::serve(const ask::Draw& draw) {
  std::optional<Entry> command = match(EntryKind::value, name_of(draw.what));
  if (!command) {
    std::string value = draw_value(draw.what);
    if (draw.what == Port::Drawn::now) progress_.clock = TimePoint{Duration{std::stoll(value)}};
    command = issue(EntryKind::value, name_of(draw.what), std::move(value));
    held_until_ = journal_.length();
  }
  fill(*draw.sink, command->payload, command->kind, command->name, false);
  return {};
}

Execution::Next Execution::serve(const ask::Patch& patch) {
  if (!passes([&] { check_name(patch.name, "its name"); }, "patch", patch.name)) return {};
  auto known = progress_.patches.find(patch.name);
  if (known == progress_.patches.end()) {
    const Entry* recorded = journal_.next_numbered_command();
    bool applies = true;
    if (recorded != nullptr && recorded->kind == EntryKind::patch && recorded->name == patch.name) {
      match(EntryKind::patch, patch.name);
    } else if (journal_.has_retired(patch.name)) {
      const Entry* next = journal_.next_command();
      if (next->kind == EntryKind::patch && next->name == patch.name) journal_.take_command();
    } else if (!journal_.replaying()) {
      issue(EntryKind::patch, patch.name, {}, patch.retired ? Numbered::no : Numbered::yes);
    } else if (patch.retired) {
      throw Divergence{concat("the journal is of a task that did not take patch `", patch.name,
                              "`, but the code has retired it")};
    } else {
      applies = false;
    }
    known = progress_.patches.emplace(patch.name, applies).first;
  }
  answer(known->second ? 1 : 0);
  return {};
}

Execution::Next Execution::serve(const ask::Publish& publish) {
  // While replaying too, since a crash may have lost it. Only the last value is written.
  const auto write = [&] {
    check_name(publish.name, "its name");
    unwritten_.published.insert_or_assign(std::string{publish.name}, publish.value->write());
  };
  if (!passes(write, "publish", publish.name)) return {};
  answer();
  return journal_.replaying() ? Next{} : Stop::published;
}

Execution::Next Execution::serve(const ask::Log& log) {
  if (const Entry* recorded = journal_.next_command()) {
    if (recorded->kind == EntryKind::log) journal_.take_command();
  } else if (journal_.leftover_wait() == nullptr) {
    lines_.emplace_back(log.text.substr(0, max_log_line_bytes));
    issue(EntryKind::log, {}, json_string(lines_.back()), Numbered::no);
    held_until_ = journal_.length();
  }
  answer();
  return {};
}

Execution::Next Execution::serve(const ask::Checkpoint&) {
  answer();
  return journal_.replaying() ? Stop::yielded : Stop::checkpoint;
}

Execution::Next Execution::serve(const ask::Continue& next) {
  const auto write = [&] {
    std::string input = next.input->write();
    definition_->check_input(input);
    progress_.continuation = std::move(input);
  };
  if (passes(write, "continue as new in", identity_.name)) answer();
  return {};
}

}  // namespace perdure::detail
