#include <perdure/coroutine.hpp>

#include <utility>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/process/allocate.hpp"
#include "schema/base/assert.hpp"

namespace perdure::detail {

namespace {

/// Binds a coroutine that has no thread yet to this one.
void require_own_thread(Fiber& fiber, const char* operation) {
  if (fiber.is_on_this_thread()) [[likely]] {
    return;
  }
  if (fiber.has_thread()) {
    fail(Errc::wrong_thread, "cannot ", operation, " coroutine `", fiber.name(),
         "`: it belongs to another thread, whose thread-local addresses it may hold");
  }
  fiber.move_to_this_thread();
}

}  // namespace

Core::Core(const CoroutineOptions& options, std::size_t body_bytes, std::size_t body_alignment)
    : fiber_(explaining(
          [&] {
            return Fiber::create(options, body_bytes, body_alignment, {new_cookie(), 1});
          },
          "cannot create coroutine `", options.name, "`")),
      name_(options.name),
      owner_(fiber_->owner()) {
  fiber_->note_holder(PERDURE_CALL_SITE);
}

Core& Core::operator=(Core&& other) noexcept {
  if (this != &other) {
    discard();
    fiber_ = std::move(other.fiber_);
    body_ = std::exchange(other.body_, nullptr);
    name_ = std::move(other.name_);
    owner_ = other.owner_;
    failure_ = std::move(other.failure_);
  }
  return *this;
}

Core::Core(Core&& other) noexcept { *this = std::move(other); }

Core::~Core() { discard(); }

void Core::discard() noexcept {
  if (body_ != nullptr) {
    // Unmapping the stack would pull it from under the code that is running on it.
    PERDURE_ASSERT(fiber_->state() != Fiber::State::running, "coroutine `", name_,
                   "` was destroyed while it was running");
    // A destructor cannot refuse, so this is the one way that a coroutine changes threads.
    fiber_->move_to_this_thread();
    fiber_->unwind();
  }
  body_ = nullptr;
  fiber_.reset();
}

std::byte* Core::body_storage() const { return pointer_to(fiber_->root().begin); }

void Core::start(BodyBase& body) {
  fiber_->start(body);
  body_ = &body;
}

Fiber& Core::suspended(const char* operation) const {
  if (done() || fiber_->state() != Fiber::State::suspended) [[unlikely]] {
    fail(Errc::invalid_state, "cannot ", operation, " coroutine `", name_, "`: it is ",
         done() ? "done" : "running");
  }
  return *fiber_;
}

bool Core::run() {
  const bool is_ready =
      !done() && fiber_->state() == Fiber::State::suspended && fiber_->is_on_this_thread();
  if (!is_ready) [[unlikely]] {
    return check_and_run();
  }
  return fiber_->run();
}

[[gnu::noinline]] bool Core::check_and_run() {
  Fiber& fiber = suspended("continue");
  require_own_thread(fiber, "continue");
  return fiber.run();
}

void Core::unwind() {
  Fiber& fiber = suspended("stop");
  require_own_thread(fiber, "stop");
  fiber.unwind();
}

void Core::finish() {
  failure_ = std::exchange(body_, nullptr)->failure;
  fiber_.reset();
  if (failure_) std::rethrow_exception(failure_);
}

void Core::on_own_heap(HeapTask task) {
  Fiber& fiber = suspended("send to");
  if (fiber.has_thread()) require_own_thread(fiber, "send to");
  fiber.on_own_heap(task);
}

void Core::note_sent(const void* value, std::size_t bytes) {
  suspended("send to").note_sent({address_of(value), address_of(value) + bytes});
}

void Core::fail_for_lack_of_result() const {
  if (failure_) std::rethrow_exception(failure_);
  fail(Errc::invalid_state, "coroutine `", name_, "` has no result: it ",
       done() ? "was stopped" : "has not finished");
}

void Core::fail_for_lack_of_value() const {
  fail(Errc::invalid_state, "coroutine `", name_,
       "` has no value: it has not yielded yet, or it was resumed after yielding an object outside "
       "itself");
}

}  // namespace perdure::detail
