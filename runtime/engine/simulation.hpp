#pragma once

#include <perdure/testing.hpp>

#include <functional>
#include <memory>

#include "runtime/engine/engine.hpp"

namespace perdure::detail {

class VirtualTime;

/// An engine with no threads, whose parts take turns on the thread that waits for it.
class Simulation final : public Engine {
 public:
  explicit Simulation(const RuntimeOptions& options);

  static Simulation& of(TestRuntime& runtime) { return static_cast<Simulation&>(runtime.engine()); }

  [[nodiscard]] Rehearsal& rehearsal() { return rehearsal_; }

  /// Runs what can run without the clock moving.
  void settle();
  void run_for(Duration duration);

  /// Crashes and restarts just before the write for which `should_crash` first returns true.
  void crash_before(std::function<bool(const TaskWrite&)> should_crash);

 private:
  Simulation(const RuntimeOptions& options, const std::shared_ptr<VirtualTime>& time);

  bool await(Latch& latch, Duration timeout, Awaited what) override;
  [[nodiscard]] Duration look_interval() const override { return longest_duration; }
  void start_working() override {}
  bool stop_working(Duration grace) override;
  void stop_clerk() override {}

  /// Gives each part one turn. Returns false if none had anything to do.
  bool round();
  void restart();
  /// Moves the clock to the next thing that is due. Returns false if none is, up to `limit`.
  bool skip_time(SteadyTime limit);
  [[noreturn]] void fail_for_waiting();

  std::shared_ptr<VirtualTime> time_;
  Rehearsal rehearsal_;
  bool crashed_ = false;
  bool in_round_ = false;
};

}  // namespace perdure::detail
