#include "runtime/coroutine/fiber.hpp"

#include <boost/context/detail/fcontext.hpp>

#include <algorithm>
#include <exception>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "runtime/arch/switch_frame.hpp"
#include "runtime/coroutine/externals.hpp"
#include "runtime/process/allocate.hpp"
#include "runtime/trace/events.hpp"
#include "schema/base/assert.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

using boost::context::detail::jump_fcontext;
using boost::context::detail::ontop_fcontext;
using boost::context::detail::transfer_t;

constexpr std::uint64_t min_stack_bytes = 16 * 1024;
constexpr std::uint64_t max_stack_bytes = std::uint64_t{16} << 30;
constexpr std::uint64_t stack_alignment = 16;
constexpr std::uint64_t cache_line_bytes = 64;
constexpr std::uint64_t max_stagger_bytes = 2048;

/// A body that swallows this many stops is looping, and is dropped without being unwound.
constexpr std::uint32_t max_stops_met = 100'000;

[[noreturn, gnu::noinline]] void throw_stopped() { throw Stopped{}; }

[[noreturn, gnu::noinline]] void fail_for_foreign_yield() {
  fail(Errc::invalid_state,
       "cannot yield: this Yield belongs to a coroutine other than the innermost running one");
}

/// Exchanges what a coroutine keeps with what a prepared thread has.
[[gnu::always_inline]] inline void exchange_with_thread(ThreadLocals& locals,
                                                        MemoryContext& memory) {
  std::swap(locals.exceptions, *this_thread.exceptions);
  std::swap(locals.error_number, *this_thread.error_number);
  std::swap(memory, memory_context);
  swap_canary(locals.canary);
}

}  // namespace

void check_stack_bytes(std::size_t stack_bytes) {
  if (stack_bytes < min_stack_bytes || stack_bytes > max_stack_bytes) {
    fail(Errc::invalid_argument, "stack_bytes is ", stack_bytes, ", and must be from ",
         min_stack_bytes, " to ", max_stack_bytes);
  }
}

Fiber::Fiber(Stack stack, Range root, std::string name, Owner owner, std::uint64_t heap_limit)
    : stack_(std::move(stack)), root_(root), name_(std::move(name)), heap_(owner, heap_limit) {
  memory_.heap = &heap_;
}

Address Fiber::location(Range mapping) {
  // At one offset in their pages, all stacks' tops would compete for the same few cache sets.
  const std::uint64_t scattered = mapping.end / page_bytes * 0x9e3779b97f4a7c15 >> 32;
  return align_down(mapping.end - sizeof(Fiber) - scattered % max_stagger_bytes, cache_line_bytes);
}

FiberPtr Fiber::place(Stack stack, Range root, std::string name, Owner owner,
                      std::uint64_t heap_limit) {
  void* storage = pointer_to(location(stack.range()));
  return FiberPtr{new (storage) Fiber{std::move(stack), root, std::move(name), owner, heap_limit}};
}

FiberPtr Fiber::create(const CoroutineOptions& options, std::size_t body_bytes,
                       std::size_t body_alignment, Owner owner) {
  check_stack_bytes(options.stack_bytes);
  const std::uint64_t alignment = std::max<std::uint64_t>(body_alignment, stack_alignment);
  auto mapping = Mapping::anywhere(Mapping::Use::stack, Stack::guard_bytes + options.stack_bytes +
                                                            alignment + body_bytes + sizeof(Fiber) +
                                                            max_stagger_bytes + cache_line_bytes);
  if (!mapping) {
    fail(Errc::limit_exceeded, "the system has no room for a stack of ", options.stack_bytes,
         " bytes; it may be short of memory, or at vm.max_map_count");
  }
  const Address root = align_down(location(mapping->range()) - body_bytes, alignment);
  const ProcessHeapScope process_heap;
  return place(Stack{std::move(*mapping)}, {root, root + body_bytes}, options.name, owner,
               options.heap_limit_bytes);
}

void Fiber::destroy(Fiber* fiber) noexcept {
  const Owner owner = fiber->owner();
  if (BodyBase* body = fiber->body_) fiber->on_own_heap(HeapTask{[&] { body->~BodyBase(); }});
  drop_externals(owner.cookie);
  const Stack stack = std::move(fiber->stack_);
  AllocationSpan span{
      heap_source(owner),
      fiber->abandoned_
          ? LifecycleChange{LifecycleDisposition::invalidate, LifecycleReason::clear_and_free,
                            PERDURE_CALL_SITE}
          : LifecycleChange{LifecycleDisposition::end, LifecycleReason::deinit, PERDURE_CALL_SITE}};
  fiber->~Fiber();
  span.finish(0);
}

void FiberDeleter::operator()(Fiber* fiber) const noexcept { Fiber::destroy(fiber); }

void Fiber::note_holder(Address site) {
  if (this_thread.running == nullptr || memory_context.heap == nullptr) return;
  this_thread.running->holdings_.nested(holdings_, address_of(this), site);
}

void Fiber::start(BodyBase& body) {
  PERDURE_ASSERT(address_of(&body) == root_.begin,
                 "the body is not where a resume will look for it");
  body_ = &body;
  // As in glibc, the low byte is zero so that an overflowing string cannot spell the canary.
  body.thread_locals.canary = random_word() << 8;
  other_side_ = first_frame({stack_.guard().end, root_.begin}, entry, this);
  prepare_this_thread();
  {
    const ProcessHeapScope process_heap;
    footprint_.begin(this_program(), body, root_, heap_);
  }
  switch_to_body();
}

void Fiber::move_to_this_thread() {
  prepare_this_thread();
  thread_id_ = this_thread.id;
  // Compilers keep the address of errno across calls, yields included.
  const Address here = address_of(this_thread.error_number);
  const Address before = std::exchange(errno_address_, here);
  if (before == 0 || before == here) return;
  unpoison(stack_.usable());
  std::replace(pointer_to<Address>(address_of(other_side_)), pointer_to<Address>(root_.begin),
               before, here);
}

void Fiber::unwind() {
  stopping_ = true;
  run();
}

// All that touches the thread happens here, on the caller's stack, so that the body's frames never
// hold an address of it.
[[gnu::always_inline]] inline void Fiber::switch_to_body() {
  // This runs on the body's stack, as if the pending yield had called it.
  const auto arrive = [](transfer_t caller) {
    Fiber& self = *static_cast<Fiber*>(caller.data);
    self.other_side_ = caller.fctx;
    if (self.stopping_) self.meet_stop();
    return transfer_t{};
  };
  state_ = State::running;
  Fiber* const outer = std::exchange(this_thread.running, this);
  Holdings* const outer_holdings = std::exchange(running_holdings, &holdings_);
  exchange_with_thread(body_->thread_locals, memory_);
  {
    const Stack::Entered entered{stack_};
    carry_status_flags(other_side_);
    other_side_ = ontop_fcontext(other_side_, this, arrive).fctx;
  }
  exchange_with_thread(body_->thread_locals, memory_);
  running_holdings = outer_holdings;
  this_thread.running = outer;
  this_thread.latest = this;
}

bool Fiber::run() {
  const std::uint64_t start_cycles = tracing() ? read_cycles() : 0;
  footprint_.enter();
  switch_to_body();
  footprint_.leave();
  const SliceOutcome outcome = state_ == State::suspended ? SliceOutcome::yielded
                               : body_->failure           ? SliceOutcome::threw
                               : stopping_                ? SliceOutcome::stopped
                                                          : SliceOutcome::finished;
  if (tracing()) record_run_slice(name_, owner(), start_cycles, outcome);
  return outcome == SliceOutcome::yielded;
}

// What lies between red zones would pass for a temporary, so the frames of a yield have none.
[[gnu::no_sanitize_address]] void Fiber::suspend() {
  if (stopping_) return meet_stop();
  state_ = State::suspended;
  carry_status_flags(other_side_);
  jump_fcontext(other_side_, nullptr);
}

void Fiber::entry(void* fiber) {
  Fiber& self = *static_cast<Fiber*>(fiber);
  try {
    // Suspending first gives a coroutine that has not started an ordinary frame to snapshot.
    self.suspend();
    self.body_->run();
  } catch (const Stopped&) {
    if (!self.stopping_) self.body_->failure = std::current_exception();
  } catch (...) {
    self.body_->failure = std::current_exception();
  }
  self.leave_for_ever();
}

void Fiber::leave_for_ever() {
  state_ = State::finished;
  carry_status_flags(other_side_);
  jump_fcontext(other_side_, nullptr);
  assertion_failed(__FILE__, __LINE__, "a finished coroutine was continued");
}

[[gnu::noinline]] void Fiber::meet_stop() {
  if (++stops_met_ > max_stops_met) leave_for_ever();
  // A destructor that yields while the stack unwinds cannot take a second exception.
  if (std::uncaught_exceptions() == 0) throw_stopped();
}

void Fiber::on_own_heap(HeapTask task) {
  const MemoryContext caller = std::exchange(memory_context, MemoryContext{.heap = &heap_});
  try {
    task();
  } catch (...) {
    memory_context = caller;
    throw;
  }
  memory_context = caller;
}

void Fiber::note_sent(Range value) {
  const ProcessHeapScope process_heap;
  footprint_.receive(this_program(), value, heap_);
}

[[gnu::no_sanitize_address]] void YieldBase::suspend() {
  Fiber* fiber = this_thread.running;
  if (fiber == nullptr || !fiber->has_in_body(this)) [[unlikely]] {
    fail_for_foreign_yield();
  }
  fiber->suspend();
}

}  // namespace perdure::detail
