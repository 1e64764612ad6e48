#pragma once

#include <perdure/runtime.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure {

namespace detail {

class Simulation;
using Mock = std::function<void(StepCall&, const CompletionBase&)>;

template <class Function, class Result, class... Parameters>
Mock make_mock(Function function, const std::function<Result(Parameters...)>*) {
  return [function](StepCall& call, const CompletionBase& completion) mutable {
    if constexpr (sizeof...(Parameters) == 0) {
      complete_with(completion, function);
    } else if (auto* given = dynamic_cast<StepArguments<std::decay_t<Parameters>...>*>(&call)) {
      std::apply(
          [&](auto&... values) { complete_with(completion, function, std::move(values)...); },
          given->arguments);
    } else {
      throw NonRetryable{"its mock's parameters are not of the types of the step's arguments"};
    }
  };
}

}  // namespace detail

/// A runtime for tests, with its store in memory and no threads of its own. It is used by one
/// thread, and works only inside calls that would block, such as `Handle::get`; the first of them
/// starts it. When nothing can run, time skips to the next timer. It starts at 2030-01-01T00:00Z,
/// and random numbers and UUIDs are the same in every run.
///
/// Such a call throws `Error` with `Errc::invalid_state` if it would wait for ever, or if a step
/// has changed its task's memory. Steps take no time, so they never time out.
class TestRuntime : public Runtime {
 public:
  /// `store`, `clock`, and the numbers of threads are ignored.
  explicit TestRuntime(const RuntimeOptions& options = {});

  /// Runs `function` in the place of every step of that name. It takes the step's arguments, or
  /// none.
  template <class Function>
  void mock(std::string_view step, const Function& function) {
    const decltype(std::function{function})* signature = nullptr;
    add_mock(step, detail::make_mock(function, signature));
  }

  /// Runs everything that is due within `duration`, and moves the clock by that much.
  template <class Rep, class Period>
  void advance(std::chrono::duration<Rep, Period> duration) {
    run_for(detail::to_duration(duration));
  }

  [[nodiscard]] TimePoint now() const;

 private:
  friend detail::Simulation;

  void add_mock(std::string_view step, detail::Mock mock);
  void run_for(Duration duration);
};

struct SweepReport {
  /// The places at which a crash was tried: before each journal entry, and before each task's end.
  std::size_t positions = 0;
  std::size_t recoveries_from_snapshot = 0;
  std::size_t recoveries_from_journal = 0;
  /// Each way in which a run differed from the first, each reason that a snapshot was refused, and
  /// all outside state that a task's body changed and may read again.
  std::vector<std::string> differences;

  [[nodiscard]] bool ok() const noexcept { return differences.empty(); }
};

/// Runs `scenario` on a new `TestRuntime`, and then twice more for each position, crashing there
/// and recovering once from snapshots and once from journals. Every run must leave the same
/// journals, results and published values. As after a real crash, a step that was in flight runs
/// again.
///
/// What the first run throws goes to the caller. The program must be pinned.
[[nodiscard]] SweepReport crash_sweep(const std::function<void(TestRuntime&)>& scenario);

}  // namespace perdure
