#pragma once

#include <map>
#include <memory>
#include <set>

#include "runtime/engine/due_time.hpp"
#include "runtime/engine/task_host.hpp"

namespace perdure::detail {

/// Starts one task's attempts when they are due, times them, and records how they end.
class Steps {
 public:
  /// It adds attempts to `started`, which the caller posts to the pool.
  Steps(const TaskHost& host, Lease lease, std::shared_ptr<Execution> execution,
        std::vector<std::shared_ptr<Job>>& started)
      : host_(&host), lease_(lease), execution_(std::move(execution)), started_(&started) {}
  /// Tells the attempts that nobody waits for them.
  ~Steps();
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;

  /// The task has been claimed again, with no attempt running.
  void renew(Lease lease) { lease_ = lease; }

  /// An attempt has started or ended.
  void notice(const std::shared_ptr<Attempt>& attempt, SteadyTime now);
  void time_out(SteadyTime now);

  /// While a cancellation is `pending`, only steps that may have started before a crash start.
  void start_due(ClockReading now, bool cancellation_pending);
  /// Takes back the attempts that no thread has begun.
  void withdraw_queued(bool even_in_doubt);
  /// For a cancellation: takes back the attempts that need not start, and asks the others to give
  /// up. Returns whether any is left.
  bool interrupt();

  [[nodiscard]] bool running() const { return !running_.empty(); }
  /// When a backoff next ends after `after`, and when an attempt next times out.
  [[nodiscard]] DueTime next_due(ClockReading after) const;
  [[nodiscard]] SteadyTime next_timeout() const;

 private:
  struct Running {
    std::shared_ptr<Attempt> attempt;
    /// It repeats one that a crash may have cut short.
    bool in_doubt = false;
    SteadyTime deadline = SteadyTime::max();
    bool timed_out = false;
    bool interrupted = false;
  };
  using RunningMap = std::map<Sequence, Running>;

  void review(Sequence sequence, SteadyTime now);
  /// Makes the steps due whose backoffs have ended by the wall clock.
  void end_backoffs(ClockReading now);
  void start(Sequence sequence, Open& step);
  /// Forgets a running attempt, and records `result`, or its timeout.
  void end(RunningMap::iterator running, Attempt::Result result);
  void record(Sequence sequence, Attempt::Result result, std::uint64_t start_cycles);

  const TaskHost* host_;
  Lease lease_;
  std::shared_ptr<Execution> execution_;
  std::vector<std::shared_ptr<Job>>* started_;
  RunningMap running_;
  std::set<std::pair<SteadyTime, Sequence>> due_;
  /// Those of `due_` that wait out a backoff, by its end on the wall clock.
  std::set<std::pair<TimePoint, Sequence>> backoffs_;
  std::set<std::pair<SteadyTime, Sequence>> deadlines_;
};

}  // namespace perdure::detail
