#pragma once

// Steps are where a task's side effects live. This is what their code sees.

#include <perdure/detail/codec.hpp>
#include <perdure/error.hpp>
#include <perdure/task_info.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace perdure {

/// The wait after attempt n is `initial_delay` times `multiplier` to the n-1, up to `max_delay`.
/// Attempts and waits are journaled, so a crash resets neither. An attempt that a crash cuts short
/// is not counted.
struct RetryPolicy {
  /// 0 is no limit.
  std::uint32_t max_attempts = 3;
  Duration initial_delay = std::chrono::milliseconds{100};
  double multiplier = 2;
  Duration max_delay = std::chrono::minutes{1};
};

struct StepOptions {
  std::string name;
  RetryPolicy retry{};
  /// For each attempt, from when its function is called. 0 is none. A thread cannot be stopped from
  /// outside, so an attempt that times out goes on until it returns; see `step_cancelled`.
  Duration timeout{};
  /// Keeps the readable form of the arguments out of the store. Their digests are still recorded.
  bool hide_arguments = false;
  /// Lets re-execution give the step other arguments and captures than it had. None are digested.
  bool arguments_may_change = false;
};

/// Thrown by a step, fails it with no further attempt.
class NonRetryable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown in a task when a step has failed for good. It is the same live and on re-execution.
class StepFailed : public Error {
 public:
  struct Facts {
    std::string step;
    /// The `what()` of the last attempt's exception.
    std::string cause;
    /// That exception's C++ type, or empty if there was none.
    std::string type;
    std::uint32_t attempts = 0;
    bool timed_out = false;
  };

  explicit StepFailed(const Facts& facts);

  [[nodiscard]] const std::string& step() const noexcept { return facts_.step; }
  [[nodiscard]] const std::string& cause() const noexcept { return facts_.cause; }
  [[nodiscard]] const std::string& type() const noexcept { return facts_.type; }
  [[nodiscard]] std::uint32_t attempts() const noexcept { return facts_.attempts; }
  [[nodiscard]] bool timed_out() const noexcept { return facts_.timed_out; }

 private:
  Facts facts_;
};

// The next four work only on the thread of a running step, and elsewhere throw `Error` with
// `Errc::invalid_state`.

/// The same text for every attempt at this step, in any process, and different for every other step
/// of any task, even one with the same id after pruning. Give it to other systems as an idempotency
/// key.
[[nodiscard]] std::string step_key();

/// Counts from 1.
[[nodiscard]] std::uint32_t step_attempt();

/// Whether this attempt should give up: it timed out, its task is being cancelled, or nobody is
/// waiting for it any longer.
[[nodiscard]] bool step_cancelled();

namespace detail {
void* find_service(const std::type_info& type, bool for_reading);
}

/// The `T` that was given to `Runtime::provide`. If there is none, or it was given as const and `T`
/// is not, the step fails.
template <class T>
[[nodiscard]] T& service() {
  return *static_cast<T*>(detail::find_service(typeid(T), std::is_const_v<T>));
}

namespace detail {

class CompletionState;

class CompletionBase {
 public:
  explicit CompletionBase(std::shared_ptr<CompletionState> state) : state_(std::move(state)) {}
  // A move copies, so that no completion is ever empty.
  CompletionBase(const CompletionBase&) = default;
  CompletionBase& operator=(const CompletionBase&) = default;

  /// Fails the attempt as if the step had thrown `error`.
  void fail(const std::exception_ptr& error) const;
  /// As `step_key` and `step_cancelled`, on any thread.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] bool cancelled() const;

 protected:
  void finish(const ValueSource& result) const;

 private:
  std::shared_ptr<CompletionState> state_;
};

struct CompletionAccess {
  template <class Typed>
  static Typed as(const CompletionBase& base) {
    return Typed{base};
  }
};

}  // namespace detail

/// Ends one attempt of a step that finishes through a callback. It may be copied, and used on any
/// thread, even after the runtime is gone. The first `succeed` or `fail` counts. Destroying the
/// last copy without either fails the attempt.
template <class T = void>
class Completion : public detail::CompletionBase {
 public:
  void succeed(const detail::Storable<T>& result) const requires(!std::is_void_v<T>) {
    finish(detail::SourceOf<T>{result});
  }

  void succeed() const requires std::is_void_v<T> { finish(detail::SourceOf<>{}); }

 private:
  friend detail::CompletionAccess;
  explicit Completion(const CompletionBase& base) : CompletionBase(base) {}
};

}  // namespace perdure
