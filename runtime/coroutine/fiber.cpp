#include "runtime/coroutine/fiber.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "runtime/coroutine/externals.hpp"
#include "runtime/memory/allocate.hpp"
#include "runtime/trace/events.hpp"
#include "schema/base/assert.hpp"

namespace perdure::detail {

namespace {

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
  other_side_ = first_frame({stack_.guard().end, root_.begin}, random_word() << 8, *this, entry);
  prepare_this_thread();
  enter();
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
  enter();
}

[[gnu::noinline]] bool Fiber::enter() {
  slice_start_cycles_ = tracing() ? read_cycles() : 0;
  take_thread();
  const Stack::Entered entered{stack_};
  return stopping_ ? switch_and_call(other_side_, *this, meet_stop) : switch_in(other_side_);
}

bool Fiber::end_slice(Fiber& self) noexcept {
  self.give_thread_back();
  const std::uint64_t start_cycles = std::exchange(self.slice_start_cycles_, 0);
  const SliceOutcome outcome = self.state_ == State::suspended ? SliceOutcome::yielded
                               : self.body_->failure           ? SliceOutcome::threw
                               : self.stopping_                ? SliceOutcome::stopped
                                                               : SliceOutcome::finished;
  if (tracing()) record_run_slice(self.name_, self.owner(), start_cycles, outcome);
  return outcome == SliceOutcome::yielded;
}

[[gnu::noinline]] [[gnu::no_sanitize_address]] void Fiber::leave() {
  if (stopping_) {
    meet_stop(*this);
  } else {
    state_ = State::suspended;
    switch_and_call(other_side_, *this, end_slice);
  }
}

void Fiber::entry(Fiber& self) {
  try {
    // Suspending first gives a coroutine that has not started an ordinary frame to snapshot.
    self.state_ = State::suspended;
    self.give_thread_back();
    switch_out(self.other_side_);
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
  switch_and_call(other_side_, *this, end_slice);
  assertion_failed(__FILE__, __LINE__, "a finished coroutine was continued");
}

[[gnu::noinline]] bool Fiber::meet_stop(Fiber& self) {
  if (++self.stops_met_ > max_stops_met) self.leave_for_ever();
  // A destructor that yields while the stack unwinds cannot take a second exception.
  if (std::uncaught_exceptions() == 0) throw_stopped();
  return false;
}

void Fiber::on_own_heap(HeapTask task) {
  if (outer_ == this) outer_ = nullptr;
  const MemoryContext caller = std::exchange(memory_context, MemoryContext{.heap = &heap_});
  try {
    task();
  } catch (...) {
    memory_context = caller;
    throw;
  }
  memory_context = caller;
}

[[gnu::no_sanitize_address]] void YieldBase::suspend() {
  Fiber* fiber = this_thread.running;
  if (fiber == nullptr || !fiber->has_in_body(this)) [[unlikely]] {
    fail_for_foreign_yield();
  }
  fiber->suspend();
}

}  // namespace perdure::detail
