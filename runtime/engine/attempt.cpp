#include "runtime/engine/attempt.hpp"

#include <boost/core/demangle.hpp>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/memory/step_blocks.hpp"
#include "runtime/process/fault_handler.hpp"
#include "runtime/task/failures.hpp"
#include "runtime/trace/task_events.hpp"
#include "schema/base/bytes.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

/// What the copies of one completion share.
class Finisher {
 public:
  explicit Finisher(std::shared_ptr<Attempt> of) : attempt(std::move(of)) {}
  Finisher(const Finisher&) = delete;
  Finisher& operator=(const Finisher&) = delete;
  ~Finisher() {
    if (!used) {
      attempt->complete({.failure = Failure{Errc::step_failed, "its completion was never used"}});
    }
  }

  void finish(Attempt::Result result) {
    used = true;
    attempt->complete(std::move(result));
  }

  const std::shared_ptr<Attempt> attempt;
  std::atomic<bool> used = false;
};

namespace {

constinit thread_local Attempt* present_attempt = nullptr;

Attempt& require_attempt(std::string_view function) {
  if (present_attempt == nullptr) {
    fail(Errc::invalid_state, "perdure::", function, " works only inside a step, on its thread");
  }
  return *present_attempt;
}

bool is_retryable(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const NonRetryable&) {
    return false;
  } catch (...) {
  }
  return true;
}

std::vector<std::size_t> hash_memory(Fiber& fiber) {
  const Image image = fiber.image();
  const auto hash = [](Range range) {
    return std::hash<std::string_view>{}(text_of(bytes_in(range)));
  };
  std::vector<std::size_t> hashes{hash({image.stack.begin, image.root.end})};
  for (const Block& block : image.blocks) hashes.push_back(hash(block.range()));
  return hashes;
}

}  // namespace

Attempt::Attempt(const Workshop& workshop, Lease lease, const std::shared_ptr<Execution>& execution,
                 Sequence step_sequence, Open& step)
    : sequence(step_sequence),
      number(step.attempts + 1),
      name(step.name),
      lease_(lease),
      task_id_(execution->identity().id),
      owner_(execution->identity().owner),
      has_timeout_(step.timeout != Duration{}),
      mailbox_(workshop.mailboxes[workshop.scheduler_of(lease.task)]),
      services_(workshop.services),
      crash_desk_(workshop.crash_desk),
      rehearsal_(workshop.rehearsal),
      borrowed_(step.borrows ? execution : nullptr),
      call_(step.first_copy ? std::move(step.first_copy) : step.call->copy()) {}

// The cookie tells the task from an earlier one of its id that was pruned.
std::string Attempt::key() const {
  return concat(task_id_, '/', sequence, '#', std::hex, owner_.cookie);
}

void Attempt::run() noexcept {
  if (taken_.exchange(true)) return;
  handle_faults_on_this_thread();
  start_cycles = read_cycles();
  record_task_step_started(task_id_, owner_, {name, sequence, number});
  if (has_timeout_) report();
  {
    const Blame blame{*crash_desk_, lease_, Blame::Code::step};
    const CompletionBase completion{std::make_shared<Finisher>(shared_from_this())};
    Attempt* const outer = std::exchange(present_attempt, this);
    if (rehearsal_ != nullptr && borrowed_) {
      call_and_compare(completion);
    } else {
      call(completion);
    }
    present_attempt = outer;
    call_.reset();
  }
  borrowed_.reset();
  const bool held_task = holds_task_.exchange(false);
  arrive();
  // Its timeout may have been waiting for this, and its completion may never come.
  if (held_task && has_timeout_ && !ended_) report();
}

void Attempt::call(const CompletionBase& completion) {
  try {
    const StepOwnerScope allocations{owner_};
    if (rehearsal_ != nullptr && rehearsal_->mocks.contains(name)) {
      rehearsal_->mocks.at(name)(*call_, completion);
    } else {
      call_->run(completion);
    }
  } catch (...) {
    completion.fail(std::current_exception());
  }
}

void Attempt::call_and_compare(const CompletionBase& completion) {
  const std::vector<std::size_t> before = hash_memory(borrowed_->fiber());
  call(completion);
  if (hash_memory(borrowed_->fiber()) != before) {
    rehearsal_->fault = concat("step `", name, "` of task `", task_id_,
                               "` changed the task's memory, which re-execution would not repeat; "
                               "return the value from the step instead");
  }
}

void Attempt::complete(Result result) {
  if (completed_.exchange(true)) return;
  result_ = std::move(result);
  arrive();
}

void Attempt::arrive() {
  if (--arrivals_left_ != 0) return;
  ended_ = true;
  report();
}

void Attempt::report() { mailbox_->post({lease_, mail::AttemptMoved{shared_from_this()}}); }

void CompletionBase::finish(const ValueSource& result) const {
  const RuntimeWorkScope runtime_work;
  try {
    finisher_->finish({.payload = result.write()});
  } catch (...) {
    // Another attempt would repeat the effect, and end the same way.
    Failure failure = describe_exception(std::current_exception(), Errc::step_failed);
    failure.message.insert(0, "its result cannot be recorded: ");
    finisher_->finish({.failure = std::move(failure), .retryable = false});
  }
}

void CompletionBase::fail(const std::exception_ptr& error) const {
  const RuntimeWorkScope runtime_work;
  finisher_->finish(
      {.failure = describe_exception(error, Errc::step_failed), .retryable = is_retryable(error)});
}

std::string CompletionBase::key() const { return finisher_->attempt->key(); }

bool CompletionBase::cancelled() const { return finisher_->attempt->cancelled; }

void* find_service(const std::type_info& type, bool for_reading) {
  const Services::Service* service = require_attempt("service").services().find(type);
  if (service != nullptr && (for_reading || !service->is_const)) return service->object.get();
  const std::string name = boost::core::demangle(type.name());
  throw NonRetryable{
      service == nullptr
          ? concat("no ", name, " has been given to Runtime::provide")
          : concat("the ", name, " was provided as const; ask for service<const ", name, ">")};
}

}  // namespace perdure::detail

namespace perdure {

std::string step_key() { return detail::require_attempt("step_key").key(); }

std::uint32_t step_attempt() { return detail::require_attempt("step_attempt").number; }

bool step_cancelled() { return detail::require_attempt("step_cancelled").cancelled; }

}  // namespace perdure
