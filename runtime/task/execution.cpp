// An execution's start, its main loop and its end.

#include "runtime/task/execution.hpp"

#include <boost/core/demangle.hpp>

#include "runtime/coroutine/fiber_snapshots.hpp"
#include "runtime/task/failures.hpp"
#include "schema/base/assert.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

Signature signature_of(const Definition& definition) {
  return {"void", "void", "void", address_of(definition.body_type)};
}

}  // namespace

std::string describe_command(EntryKind kind, std::string_view name) {
  return name.empty() ? std::string{to_string(kind)} : concat(to_string(kind), " `", name, "`");
}

Execution::Execution(const Definition& definition, TaskIdentity identity,
                     const Environment& environment, Journal journal, std::string_view input,
                     Progress first, std::size_t stack_bytes)
    : definition_(&definition),
      identity_(std::move(identity)),
      environment_(&environment),
      journal_(std::move(journal)),
      progress_(std::move(first)),
      fiber_(Fiber::create({.name = identity_.name, .stack_bytes = stack_bytes},
                           definition.body_bytes, definition.body_alignment, identity_.owner)) {
  try {
    if (std::string stored = definition.check_input(input); !stored.empty()) {
      unwritten_.input = std::move(stored);
    }
    fiber_->on_own_heap(HeapTask{[&] {
      body_ = definition.make_body(pointer_to(fiber_->root().begin), input);
      body_->port().id = identity_.id;
    }});
  } catch (...) {
    fail(Errc::invalid_argument, "its input does not fit `", identity_.name,
         "`: ", describe_exception(std::current_exception(), Errc::task_failed).message);
  }
  fiber_->start(*body_);
  fiber_->move_to_this_thread();
}

Execution::Execution(const Definition& definition, TaskIdentity identity,
                     const Environment& environment, Journal journal,
                     const StoredSnapshot& snapshot, const ResumeOptions& options)
    : definition_(&definition),
      identity_(std::move(identity)),
      environment_(&environment),
      journal_(std::move(journal)) {
  SavedProgress saved = load_progress(snapshot.progress);
  const Snapshot image = Snapshot::from_bytes(snapshot.image);
  if (image.info().owner.cookie != identity_.owner.cookie || saved.length > journal_.length()) {
    fail(Errc::corrupt, "it does not belong to this journal");
  }
  fiber_ = resume_fiber(image, signature_of(definition), options,
                        {.generation = identity_.owner.generation, .adopts_escaped = true});
  fiber_->move_to_this_thread();
  body_ = static_cast<TaskBodyBase*>(fiber_->body());
  progress_ = std::move(saved.progress);
  journal_.skip(saved.next_event, saved.length);
  for (auto& [sequence, open] : progress_.open) {
    arm(open, open.due, open.duration);
    if (open.call == nullptr) continue;
    open.in_doubt = true;
    unfinished_steps_.insert(sequence);
    changed_steps_.push_back(sequence);
  }
}

Execution::~Execution() {
  if (fiber_->state() != Fiber::State::finished) {
    std::vector<Address> calls;
    for (const StepCall* call = body_->port().steps; call != nullptr; call = call->next) {
      calls.push_back(address_of(call));
    }
    fiber_->abandon(calls);
    return;
  }
  while (body_->port().steps != nullptr) free_call(body_->port().steps);
}

StoredSnapshot Execution::snapshot(const SnapshotOptions& options) {
  // A resume skips every command up to the journal's length, whether it was matched or not.
  PERDURE_ASSERT(!journal_.replaying(), "task ", identity_.id, " is saved during its replay");
  StoredSnapshot stored{
      .build_id = this_program().build_id(),
      .position = journal_.length(),
      .progress = save_progress(progress_, journal_.next_event_position(), journal_.length()),
      .image = snapshot_fiber(*fiber_, signature_of(*definition_), options).to_bytes()};
  if (stored.image.size() > max_snapshot_bytes) {
    fail(Errc::limit_exceeded, "cannot snapshot: it would take ", stored.image.size(),
         " bytes, and a store's limit is ", max_snapshot_bytes);
  }
  return stored;
}

std::uint64_t Execution::used_bytes() const {
  constexpr std::uint64_t open_bytes = sizeof(Open) + 48;
  return fiber_->used_bytes() + progress_.open.size() * open_bytes;
}

Execution::Stop Execution::advance(unsigned requests) {
  if (ending_.index() != 0) return Stop::ended;
  std::string divergence;
  try {
    return run(requests);
  } catch (const Divergence& found) {
    divergence = found.message;
  } catch (const Json::exception& error) {
    divergence = concat("an entry of the journal is damaged: ", error.what());
  } catch (const Error& error) {
    if (error.code() != Errc::corrupt) throw;
    divergence = error.what();
  }
  ending_ = Conclusion{TaskStatus::diverged, Failure{Errc::diverged, divergence}.to_json()};
  return Stop::ended;
}

Execution::Stop Execution::run(unsigned requests) {
  while (requests != 0) {
    // Reading ahead is what tells when the replay is over.
    static_cast<void>(journal_.next_command());
    if (fiber_->state() == Fiber::State::finished) {
      conclude();
      return Stop::ended;
    }
    if (body_->port().request != nullptr && !body_->port().request->served) {
      if (const Next next = serve_request()) return *next;
      --requests;
    } else if (journal_.written() < held_until_) {
      return Stop::writing;
    } else {
      ++slices_;
      // A yield is a suspension with no request.
      if (fiber_->run() && body_->port().request == nullptr) return Stop::yielded;
    }
  }
  return Stop::yielded;
}

Execution::Next Execution::serve_request() {
  return std::visit([this](const auto& details) { return serve(details); },
                    body_->port().request->details);
}

void Execution::conclude() {
  std::optional<Failure> failure;
  if (body_->failure) failure = describe_exception(body_->failure, Errc::task_failed);

  const Entry* left = recorded_command();
  if (left == nullptr) left = journal_.leftover_wait();
  if (left != nullptr) {
    diverge(*left, failure ? concat("throws \"", failure->message, "\"") : "returns");
  }

  if (failure) {
    const bool cancelled = progress_.cancelled && failure->type == "perdure::Cancelled";
    if (cancelled) failure->code = Errc::cancelled;
    ending_ =
        Conclusion{cancelled ? TaskStatus::cancelled : TaskStatus::failed, failure->to_json()};
  } else if (!progress_.continuation.empty()) {
    ending_ =
        Continuation{std::move(progress_.continuation), progress_.next_sequence, progress_.clock};
  } else {
    try {
      ending_ = Conclusion{TaskStatus::succeeded, body_->write_result()};
    } catch (...) {
      failure = describe_exception(std::current_exception(), Errc::task_failed);
      failure->message.insert(0, "its result cannot be recorded: ");
      ending_ = Conclusion{TaskStatus::failed, failure->to_json()};
    }
  }
}

void Execution::record(EntryKind kind, Sequence sequence, std::string payload, TimePoint time) {
  const Open* open = find(sequence);
  // Every later recovery would diverge at an event that answers nothing.
  PERDURE_ASSERT(!is_command(kind) && (open != nullptr || kind == EntryKind::cancelled), "task ",
                 identity_.id, " records ", to_string(kind), " for no open command: ", sequence);
  Entry event{.kind = kind,
              .sequence = sequence,
              .at = time,
              .name = open != nullptr ? open->name : "",
              .payload = std::move(payload)};
  append(event);
  unwritten_.entries.push_back(std::move(event));
}

void Execution::append(Entry& entry) {
  progress_.clock = std::max(progress_.clock, entry.at);
  if (entry.kind != EntryKind::child_succeeded && entry.kind != EntryKind::child_failed)
    entry.at = progress_.clock;
  journal_.append(entry);
}

std::vector<std::string> Execution::take_lines() {
  return journal_.written() >= held_until_ ? std::exchange(lines_, {}) : std::vector<std::string>{};
}

std::vector<Sequence> Execution::take_changed_steps() { return std::exchange(changed_steps_, {}); }

Open* Execution::find(Sequence sequence) {
  const auto found = progress_.open.find(sequence);
  return found != progress_.open.end() ? &found->second : nullptr;
}

Open& Execution::at(Sequence sequence) {
  Open* open = find(sequence);
  PERDURE_ASSERT(open != nullptr, "task ", identity_.id, " has no open command ", sequence);
  return *open;
}

void Execution::answer(std::uint64_t value) const {
  TaskRequest& request = *body_->port().request;
  PERDURE_ASSERT(!request.served, "a request of task ", identity_.id, " is answered twice");
  request.served = true;
  request.answer = value;
}

void Execution::answer_with_error(const std::function<std::exception_ptr()>& make) const {
  fiber_->on_own_heap(HeapTask{[&] { body_->port().request->error = make(); }});
  answer();
}

void Execution::diverge(const Entry& recorded, std::string_view code_does) {
  throw Divergence{concat("entry ", recorded.position, " of the journal is ",
                          describe_command(recorded.kind, recorded.name), " (sequence ",
                          recorded.sequence, "), but the code ", code_does)};
}

}  // namespace perdure::detail
