// The code that runs on a task's own stack.

#include <perdure/detail/definition.hpp>

#include <utility>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/task/request.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

[[gnu::always_inline]] inline bool is_own_code(const Port& port, bool may_be_outside) {
  const Fiber* fiber = this_thread.running;
  return fiber != nullptr && fiber->root().contains(address_of(&port)) &&
         (memory_context.heap != nullptr || may_be_outside);
}

[[noreturn, gnu::noinline]] void fail_for_foreign_code(const Port& port) {
  fail(Errc::invalid_state,
       is_own_code(port, true)
           ? "a Context cannot be used inside perdure::outside, or in the initializer of a static"
           : "a Context and its futures are used only by their task's own code, and not by a "
             "step, another thread or a nested coroutine");
}

/// Not inlined, so that the frame which suspends keeps no address of the thread.
[[gnu::noinline]] void require_own_code(const Port& port, bool may_be_outside) {
  if (!is_own_code(port, may_be_outside)) fail_for_foreign_code(port);
}

}  // namespace

template <class Details>
std::uint64_t Port::ask(const Details& details) {
  require_own_code(*this, std::is_same_v<Details, ask::Drop>);
  TaskRequest asked{.details = details, .unwinding = std::uncaught_exceptions() != 0};
  request = &asked;
  suspend();
  request = nullptr;
  if (asked.error) std::rethrow_exception(asked.error);
  return asked.answer;
}

Sequence Port::start_step(const StepSpec& step, StepCall* call) {
  try {
    return ask(ask::StartStep{step.name, step.retry, step.timeout, step.recording, call});
  } catch (...) {
    delete call;
    throw;
  }
}

Sequence Port::start_timer(Duration duration) { return ask(ask::StartTimer{duration}); }

Sequence Port::start_timer(TimePoint until) { return ask(ask::StartTimer{until}); }

Sequence Port::start_receive(std::string_view name, ShapeCheck check) {
  return ask(ask::StartReceive{name, check});
}

Sequence Port::spawn(const SpawnOptions& options, std::string_view name, const ChildInput& input,
                     ShapeCheck check, std::string& child_id) {
  return ask(ask::SpawnChild{&options, name, &input, check, &child_id});
}

void Port::detach(Sequence child, std::string_view child_id) { ask(ask::Detach{child, child_id}); }

std::size_t Port::wait(std::span<const Sequence> futures) {
  return ask(ask::Wait{futures, nullptr});
}

void Port::take(Sequence future, ValueSink& sink) { ask(ask::Wait{{&future, 1}, &sink}); }

void Port::drop(Sequence future) noexcept { ask(ask::Drop{future}); }

void Port::wait_for_steps() { ask(ask::WaitForSteps{}); }

void Port::draw(Drawn what, ValueSink& sink) { ask(ask::Draw{what, &sink}); }

bool Port::patched(std::string_view name, bool retired) {
  return ask(ask::Patch{name, retired}) != 0;
}

void Port::publish(std::string_view name, const ValueSource& value) {
  ask(ask::Publish{name, &value});
}

void Port::log(std::string_view text) { ask(ask::Log{text}); }

void Port::checkpoint() { ask(ask::Checkpoint{}); }

void Port::yield() {
  if (!is_own_code(*this, false)) [[unlikely]] {
    fail_for_foreign_code(*this);
  }
  this_thread.running->suspend();
}

void Port::continue_as_new(const ValueSource& input) {
  ask(ask::Continue{&input});
  throw Continued{};
}

Port& FutureBase::port() const {
  if (!valid()) fail(Errc::invalid_state, "this future is empty, moved from or detached");
  return *port_;
}

void TaskBodyBase::run() {
  try {
    call();
  } catch (const Continued&) {
    // The runtime has the next input already.
  }
  if (port().steps != nullptr) port().wait_for_steps();
}

// Zeros, so that what an earlier block left is not taken for a reference to the task.
void* StepCall::operator new(std::size_t size) {
  return std::memset(::operator new(size), 0, size);
}

void* StepCall::operator new(std::size_t size, std::align_val_t alignment) {
  return std::memset(::operator new(size, alignment), 0, size);
}

void StepCall::operator delete(void* block) noexcept { ::operator delete(block); }

}  // namespace perdure::detail

namespace perdure {

namespace {

template <class T>
T draw_value(detail::Port& port, detail::Port::Drawn what) {
  detail::SinkOf<T> sink;
  port.draw(what, sink);
  return std::move(*sink.value);
}

}  // namespace

TimePoint Context::now() {
  return TimePoint{Duration{draw_value<std::int64_t>(port_, detail::Port::Drawn::now)}};
}

std::uint64_t Context::random() {
  return draw_value<std::uint64_t>(port_, detail::Port::Drawn::random);
}

std::string Context::uuid() { return draw_value<std::string>(port_, detail::Port::Drawn::uuid); }

}  // namespace perdure
