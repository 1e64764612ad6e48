#include "runtime/engine/attempt.hpp"

#include <boost/core/demangle.hpp>

#include "runtime/memory/area.hpp"
#include "runtime/memory/step_blocks.hpp"
#include "runtime/process/fault_handler.hpp"
#include "runtime/task/failures.hpp"
#include "runtime/trace/task_events.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

/// What the copies of one completion share.
class CompletionState {
 public:
  explicit CompletionState(std::shared_ptr<Attempt> of) : attempt(std::move(of)) {}
  CompletionState(const CompletionState&) = delete;
  CompletionState& operator=(const CompletionState&) = delete;
  ~CompletionState() {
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

}  // namespace

Attempt::Attempt(const StepExecutor& executor, Lease lease,
                 const std::shared_ptr<Execution>& execution, Sequence step_sequence, Open& step)
    : sequence(step_sequence),
      number(step.attempts + 1),
      name(step.name),
      lease_(lease),
      task_id_(execution->identity().id),
      owner_(execution->identity().owner),
      has_timeout_(step.timeout != Duration{}),
      mailbox_(executor.mailboxes[executor.mailboxes.index_of(lease.task)]),
      services_(executor.services),
      crashes_(executor.crashes),
      borrowed_(step.borrows ? execution : nullptr),
      call_(step.first_copy ? std::move(step.first_copy) : step.call->copy()) {}

// The cookie tells the task from an earlier one of its id that was pruned.
std::string Attempt::key() const {
  return concat(task_id_, '/', sequence, '#', std::hex, owner_.cookie);
}

void Attempt::run_with(
    const std::function<void(StepCall&, const CompletionBase&)>& invoke) noexcept {
  if (taken_.exchange(true)) return;
  handle_faults_on_this_thread();
  start_cycles = read_cycles();
  record_task_step_started(task_id_, owner_, {name, sequence, number});
  if (has_timeout_) report();
  bool callback_holds_task = false;
  {
    const CrashScope scope{*crashes_, lease_, CrashScope::Code::step};
    const auto state = std::make_shared<CompletionState>(shared_from_this());
    const CompletionBase completion{state};
    std::optional<BlockWatch> watch;
    if (borrowed_ != nullptr && call_->is_async()) watch.emplace(BlockWatch::Frees::on_any_thread);
    Attempt* const outer = std::exchange(present_attempt, this);
    try {
      const StepOwnerScope allocations{owner_};
      invoke(*call_, completion);
    } catch (...) {
      completion.fail(std::current_exception());
    }
    present_attempt = outer;
    call_.reset();
    // The task may be running, so its heap cannot be asked which addresses it has.
    callback_holds_task = watch && watch->holders_point_to(address_of(state.get()), is_mapped);
  }
  const bool held_task = !callback_holds_task && release_task();
  arrive();
  // Its timeout may have been waiting for this, and its completion may never come.
  if (held_task && has_timeout_ && !ended_) report();
}

void Attempt::complete(Result result) {
  if (completed_.exchange(true)) return;
  result_ = std::move(result);
  arrive();
}

void Attempt::arrive() {
  if (--arrivals_left_ != 0) return;
  release_task();
  ended_ = true;
  report();
}

bool Attempt::release_task() {
  borrowed_.reset();
  return holds_task_.exchange(false);
}

void Attempt::report() { mailbox_->post({lease_, mail::AttemptMoved{shared_from_this()}}); }

void CompletionBase::finish(const ValueSource& result) const {
  const RuntimeWorkScope runtime_work;
  try {
    state_->finish({.payload = result.write()});
  } catch (...) {
    // Another attempt would repeat the effect, and end the same way.
    Failure failure = describe_exception(std::current_exception(), Errc::step_failed);
    failure.message.insert(0, "its result cannot be recorded: ");
    state_->finish({.failure = std::move(failure), .retryable = false});
  }
}

void CompletionBase::fail(const std::exception_ptr& error) const {
  const RuntimeWorkScope runtime_work;
  state_->finish(
      {.failure = describe_exception(error, Errc::step_failed), .retryable = is_retryable(error)});
}

std::string CompletionBase::key() const { return state_->attempt->key(); }

bool CompletionBase::cancelled() const { return state_->attempt->cancelled; }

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
