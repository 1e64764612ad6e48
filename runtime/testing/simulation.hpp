#pragma once

#include <perdure/testing.hpp>

#include <functional>
#include <map>
#include <string>

#include "runtime/engine/engine.hpp"

namespace perdure::detail {

/// An engine with no threads, whose parts take turns on the thread that waits for it.
class Simulation final : public Engine {
 public:
  explicit Simulation(const RuntimeOptions& options);

  static Simulation& of(TestRuntime& runtime) { return static_cast<Simulation&>(runtime.engine()); }

  std::map<std::string, Mock, std::less<>> mocks;

  /// Runs what can run without the clock moving.
  void settle();
  void run_for(Duration duration);

  /// Has tasks write after every request, and shows each write to `should_crash`, which may change
  /// it. If that returns true, the worker crashes just before the write, and restarts.
  void crash_before(std::function<bool(TaskWrite&)> should_crash);

 private:
  bool await(Latch& latch, Duration timeout, Awaited what) override;
  [[nodiscard]] Duration look_interval() const override { return longest_duration; }
  void start_working() override {}
  bool stop_working(Duration grace) override;
  void stop_committer() override {}

  /// Gives each part one turn. Returns false if none had anything to do.
  bool round();
  /// Gives the committer its turn, and crashes there if that is wanted.
  bool commit();
  void run_attempt(Attempt& attempt);
  /// Moves the clock to the next thing that is due. Returns false if none is, up to `limit`.
  bool skip_time(SteadyTime limit);
  [[noreturn]] void fail_for_waiting();

  std::function<bool(TaskWrite&)> should_crash_;
  /// Says which step changed its task's memory, if one has.
  std::string fault_;
  bool in_round_ = false;
};

}  // namespace perdure::detail
