#pragma once

#include <perdure/detail/port.hpp>
#include <perdure/error.hpp>

#include <string>
#include <type_traits>
#include <utility>

namespace perdure {

class Context;

/// Thrown once in a cancelled task, from a wait, and by whatever awaits a cancelled task. A task
/// may catch it to clean up, with steps too, and ends as cancelled if it lets it go on.
class Cancelled : public Error {
 public:
  explicit Cancelled(const std::string& message) : Error(Errc::cancelled, message) {}
};

namespace detail {

class FutureBase {
 public:
  FutureBase() = default;
  FutureBase(FutureBase&& other) noexcept
      : port_(other.port_), sequence_(std::exchange(other.sequence_, 0)) {}
  FutureBase& operator=(FutureBase&& other) noexcept {
    FutureBase taken{std::move(other)};
    std::swap(port_, taken.port_);
    std::swap(sequence_, taken.sequence_);
    return *this;
  }
  ~FutureBase() {
    if (valid()) port_->drop(sequence_);
  }

  /// False once it has been moved from or detached. Waiting for such a future throws `Error` with
  /// `Errc::invalid_state`.
  [[nodiscard]] bool valid() const noexcept { return sequence_ != 0; }

 protected:
  FutureBase(Port& port, Sequence sequence) : port_(&port), sequence_(sequence) {}

  [[nodiscard]] Port& port() const;
  [[nodiscard]] Sequence sequence() const { return sequence_; }

 private:
  friend Context;

  Port* port_ = nullptr;
  Sequence sequence_ = 0;
};

}  // namespace detail

/// A step, timer, signal or child that a task can wait for. It is used only by that task's own
/// code.
///
/// A step goes on if its future is destroyed, and the task ends only after it, unless it had lost a
/// `wait_any` or an exception destroys it: then it gets no further attempt. If the step refers to
/// the task's memory, as a lambda that captures by reference does, the destructor waits for it.
template <class T = void>
class [[nodiscard]] Future : public detail::FutureBase {
 public:
  Future() = default;

  /// Suspends the task until there is an outcome, which is the same at every call. Throws
  /// `Cancelled`, `StepFailed`, or for a child `Error` with `Errc::task_failed`; if the child could
  /// not be made, with `conflict` or `unknown_task`.
  T get() const {
    detail::SinkOf<T> sink;
    port().take(sequence(), sink);
    if constexpr (!std::is_void_v<T>) return std::move(*sink.value);
  }

 protected:
  Future(detail::Port& port, detail::Sequence sequence) : FutureBase(port, sequence) {}

 private:
  friend Context;
};

/// A task that another has spawned. Unless it is detached, it is cancelled when its parent is
/// cancelled, ends, or continues as new.
template <class T = void>
class [[nodiscard]] Child : public Future<T> {
 public:
  Child() = default;

  [[nodiscard]] const std::string& id() const noexcept { return id_; }

  /// Lets the child go on alone, and gives up its result. It returns once the child is in the
  /// store, and throws `Error` with `Errc::conflict` or `unknown_task` if it could not be made.
  void detach() {
    this->port().detach(this->sequence(), id_);
    Future<T>::operator=({});
  }

 private:
  friend Context;
  Child(detail::Port& port, detail::Sequence sequence, std::string id)
      : Future<T>(port, sequence), id_(std::move(id)) {}

  std::string id_;
};

}  // namespace perdure
