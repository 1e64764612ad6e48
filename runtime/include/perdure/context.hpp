#pragma once

#include <perdure/detail/port.hpp>
#include <perdure/detail/step_mark.hpp>
#include <perdure/future.hpp>
#include <perdure/step.hpp>
#include <perdure/task_info.hpp>
#include <perdure/time.hpp>

#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure {

struct SpawnOptions {
  /// If empty, the parent's id, a slash and a number. An id that is taken fails the child.
  std::string id{};
  SubmitOptions submit{};
  /// As in `StepOptions`, for the parent's journal. The child's input is stored in any case.
  bool hide_arguments = false;
  bool arguments_may_change = false;
};

namespace detail {

class TaskBodyBase;

template <class T>
concept StepNaming = std::convertible_to<const T&, StepSpec>;

}  // namespace detail

/// A task's only way to the world. The task may be re-executed from its journal, so between these
/// calls its code must depend on nothing but its input and what they returned.
///
/// Any call may suspend the task, and it may go on in another process. Those that wait may throw
/// `Cancelled`, though not while another exception is unwinding the stack. All throw `Error` with
/// `Errc::invalid_argument` or `limit_exceeded` for a bad name or payload, and with
/// `Errc::invalid_state` if called from a step or any other code but the task's own.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  [[nodiscard]] const std::string& id() const noexcept { return port_.id; }
  /// Whether `Cancelled` has been thrown in this task.
  [[nodiscard]] bool cancelled() const noexcept { return port_.cancelled; }

  /// Runs `function(arguments...)` on another thread, at least once, and returns its result once
  /// that is recorded. `step` is a name, or `StepOptions`. The function and arguments are copied. A
  /// lambda may read what it captures by reference, but must not change it. Re-execution must give
  /// the step the same arguments and captures, or the task diverges. Throws `StepFailed`.
  template <detail::StepNaming Step = StepOptions, class Function, class... Arguments>
  detail::StepResult<Function, Arguments...> step(const Step& step, const Function& function,
                                                  const Arguments&... arguments) {
    return start_step(step, function, arguments...).get();
  }

  /// As `step`, without waiting. The step starts when the task next waits or yields. What it
  /// captures by reference must stay alive and unchanged until it has finished.
  template <detail::StepNaming Step = StepOptions, class Function, class... Arguments>
  Future<detail::StepResult<Function, Arguments...>> start_step(const Step& step,
                                                                const Function& function,
                                                                const Arguments&... arguments) {
    return {port_, start<detail::Returns>(step, function, arguments...)};
  }

  /// As `start_step`, for a function that takes a `Completion<T>` before its arguments, and returns
  /// once it has set the work going. No thread waits for the completion. References into the task
  /// are good only until the function returns.
  template <class T = void, detail::StepNaming Step = StepOptions, class Function,
            class... Arguments>
  Future<T> start_async_step(const Step& step, const Function& function,
                             const Arguments&... arguments) {
    return {port_, start<Completion<T>>(step, function, arguments...)};
  }

  template <class Rep, class Period>
  Future<> timer(std::chrono::duration<Rep, Period> duration) {
    return {port_, port_.start_timer(detail::to_duration(duration))};
  }

  template <class Unit>
  Future<> timer(std::chrono::sys_time<Unit> until) {
    return {port_, port_.start_timer(TimePoint{AnyTimePoint{until}})};
  }

  template <class Rep, class Period>
  void sleep_for(std::chrono::duration<Rep, Period> duration) {
    timer(duration).get();
  }

  template <class Unit>
  void sleep_until(std::chrono::sys_time<Unit> until) {
    timer(until).get();
  }

  /// The oldest signal of that name that the task has not had. It is taken only when the future is
  /// waited for and wins, and otherwise stays available. One that is not a `T` is set aside in the
  /// journal and reported.
  template <class T = void>
  Future<T> start_receive(std::string_view name) {
    return {port_, port_.start_receive(name, detail::check_shape<T>)};
  }

  template <class T = void>
  T receive(std::string_view name) {
    return start_receive<T>(name).get();
  }

  /// Returns nothing if no signal was sent in time. For `void`, returns whether one was. An
  /// optional `false` is still true in an `if`, so use `value_or` on a `bool`.
  template <class T = void, class Rep, class Period>
  auto receive_for(std::string_view name, std::chrono::duration<Rep, Period> timeout) {
    const Future<T> signal = start_receive<T>(name);
    const bool came = wait_any(signal, timer(timeout)) == 0;
    if constexpr (std::is_void_v<T>) {
      return came;
    } else {
      return came ? std::optional<T>{signal.get()} : std::nullopt;
    }
  }

  /// Submits a task of the definition `name`, exactly once.
  template <class T = void, class... Arguments>
  Child<T> spawn(const SpawnOptions& options, std::string_view name,
                 const Arguments&... arguments) {
    std::string child_id;
    const detail::Sequence sequence =
        port_.spawn(options, name, detail::ChildInputOf<Arguments...>{arguments...},
                    detail::check_shape<T>, child_id);
    return {port_, sequence, std::move(child_id)};
  }

  template <class T = void, class... Arguments>
  Child<T> spawn(std::string_view name, const Arguments&... arguments) {
    return spawn<T>(SpawnOptions{}, name, arguments...);
  }

  /// Returns the index of the future that finished first, whether or not it succeeded.
  template <std::derived_from<detail::FutureBase>... Futures>
  std::size_t wait_any(const Futures&... futures) {
    static_assert(sizeof...(Futures) != 0, "perdure: wait_any needs a future to wait for");
    return port_.wait(std::array<detail::Sequence, sizeof...(Futures)>{sequence_of(futures)...});
  }

  template <std::derived_from<detail::FutureBase> Element>
  std::size_t wait_any(const std::vector<Element>& futures) {
    std::vector<detail::Sequence> sequences;
    sequences.reserve(futures.size());
    for (const Element& future : futures) sequences.push_back(sequence_of(future));
    return port_.wait(sequences);
  }

  /// Waits until all have finished. Their failures are left for `get`.
  template <std::derived_from<detail::FutureBase>... Futures>
  void wait_all(const Futures&... futures) {
    (wait_any(futures), ...);
  }

  template <std::derived_from<detail::FutureBase> Element>
  void wait_all(const std::vector<Element>& futures) {
    for (const Element& future : futures) wait_any(future);
  }

  // Each of the next three costs one commit.

  /// The wall clock, except that it never runs backwards for one task.
  [[nodiscard]] TimePoint now();
  /// 64 bits from the system's generator.
  [[nodiscard]] std::uint64_t random();
  /// A version 4 UUID, in lowercase.
  [[nodiscard]] std::string uuid();

  /// Sets a value that `Handle::published` reads. It stays after the task's end.
  template <class T>
  void publish(std::string_view name, const T& value) {
    port_.publish(name, detail::SourceOf<T>{value});
  }

  /// Adds a line to the journal, and gives it to `RuntimeOptions::on_event`. Re-execution does not
  /// repeat it, and code may gain or lose such lines without diverging.
  void log(std::string_view text) { port_.log(text); }

  /// Takes a snapshot now, and goes on when it is stored. If it is refused, the task just goes on.
  void checkpoint() { port_.checkpoint(); }
  /// Lets other tasks run. It is not a wait: nothing finishes during it, as the task sees things.
  void yield() { port_.yield(); }

  /// For changing a task's code. False if older code has already run past this point, and otherwise
  /// true. The answer for one name stays the same until the task continues as new.
  [[nodiscard]] bool patched(std::string_view name) { return port_.patched(name, false); }
  /// Stands where `patched(name)` stood, once no task takes the old path, until the tasks that
  /// recorded the patch have ended too.
  void retire_patch(std::string_view name) { port_.patched(name, true); }

  /// Unwinds the task, and starts it again with these arguments and an empty journal. It keeps its
  /// id, published values and pending signals. What is thrown is not a `std::exception`.
  template <class... Arguments>
  [[noreturn]] void continue_as_new(const Arguments&... arguments) {
    port_.continue_as_new(detail::SourceOf<Arguments...>{arguments...});
  }

 private:
  friend detail::TaskBodyBase;
  friend class Uncancellable;
  Context() = default;

  static detail::Sequence sequence_of(const detail::FutureBase& future) { return future.sequence_; }

  template <class Ending, class Function, class... Arguments>
  detail::Sequence start(const detail::StepSpec& step, const Function& function,
                         const Arguments&... arguments) {
    using Closure =
        detail::StepClosure<Ending, std::decay_t<Function>, detail::ArgumentCopy<Arguments>...>;
    if constexpr (std::is_function_v<std::remove_pointer_t<Function>>) {
      detail::mark_step_function(reinterpret_cast<const void*>(function));
    }
    return port_.start_step(step, new Closure(function, arguments...));
  }

  detail::Port port_;
};

/// While it exists, no wait of the task throws `Cancelled`; the first one after it may. A
/// destructor that waits needs one, since an exception from there would end the process.
class Uncancellable {
 public:
  explicit Uncancellable(Context& context) noexcept : port_(&context.port_) { ++port_->shields; }
  ~Uncancellable() { --port_->shields; }
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;

 private:
  detail::Port* port_;
};

}  // namespace perdure
