#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/engine/committer.hpp"
#include "runtime/engine/recovery.hpp"
#include "runtime/engine/snapshot_pace.hpp"
#include "runtime/engine/steps.hpp"
#include "runtime/engine/task_inbox.hpp"

namespace perdure::detail {

/// What tasks' turns have made for other threads, and their scheduler has yet to hand over.
struct Output {
  std::vector<PendingWrite> writes;
  std::vector<std::shared_ptr<Job>> attempts;
};

/// A task that this process has claimed: its execution, joined to the store, the clocks and the
/// step threads. Only its scheduler's thread calls it.
class ResidentTask {
 public:
  enum class State : std::uint8_t {
    ready,    ///< It wants another turn.
    busy,     ///< It waits for a write or an attempt.
    waiting,  ///< It waits for a signal, a child or its alarm, and can be evicted.
    holding,  ///< It waits too, and cannot be evicted.
    gone,     ///< It has given up its lease.
  };

  ResidentTask(const TaskHost& host, Claim claim, Output& output);

  [[nodiscard]] const Claim& claim() const { return claim_; }

  // News, each of which calls for a turn.
  void written(std::uint64_t length);
  void inbox_changed() { inbox_.mark_stale(); }
  void attempt_moved(const std::shared_ptr<Attempt>& attempt);

  /// Runs the task as far as it can go. If it is `leaving`, it is handed back to the store instead,
  /// once its running attempts have ended.
  State turn(bool leaving);
  /// False if its next turn will certainly run none of its own code.
  [[nodiscard]] bool may_run() const;
  /// Whether its body has changed outside state that it may read again. No snapshot holds that
  /// state, and re-execution in this process would find it changed. Reports each cause once.
  bool has_unsafe_state();
  /// Hands the task back now, after a snapshot if one is wanted and due.
  void hand_back(bool with_snapshot);
  /// Gives up the lease of a waiting task, but stays in memory for `take_back`.
  void set_aside();
  /// Goes on under `claim`, unless another process has taken the task further.
  bool take_back(const Claim& claim);

  /// When it wants a turn even if there is no news.
  [[nodiscard]] DueTime alarm() const { return alarm_; }
  [[nodiscard]] std::int64_t bytes() const;
  /// As in "waits for timer (sequence 2)", or empty.
  [[nodiscard]] std::string describe_wait() const;
  [[nodiscard]] bool has_attempts() const { return live_ && live_->steps.running(); }

 private:
  /// What there is once the task is in memory.
  struct Live {
    Live(const TaskHost& host, Lease lease, Recovery from, Output& output);

    Recovery recovery;
    Execution& execution;
    Steps steps;
    SnapshotPace pace;
    /// The recovery is reported when the journal has been applied.
    bool reported = false;
    std::vector<std::string> reported_offences;
  };

  State try_turn(bool leaving);
  bool load();
  void report_recovery();
  State wind_down(bool leaving);
  State run();
  void feed(ClockReading now);
  /// Returns false if the snapshot was refused, and that has failed the task.
  bool take_snapshot();
  void flush();
  [[nodiscard]] Release release() const;
  void write_ending(decltype(TaskWrite::then) ending);
  void end(decltype(TaskWrite::then) ending);
  [[nodiscard]] bool holds_resources() const;
  /// When a timer or a backoff that the task waits for next ends after `after`.
  [[nodiscard]] DueTime next_due(ClockReading after) const;

  const TaskHost* host_;
  CrashScope::Code body_code_;
  Claim claim_;
  Output* output_;
  const std::uint64_t start_cycles_ = read_cycles();
  TaskInbox inbox_;
  std::optional<Live> live_;

  Execution::Stop stop_ = Execution::Stop::yielded;
  /// Its last turn left it with nothing to do until a message comes or a time is due.
  bool is_waiting_ = false;
  DueTime alarm_;
  unsigned writes_in_flight_ = 0;
  /// How many of those must be committed before there is no snapshot among them.
  unsigned writes_to_snapshot_ = 0;
  /// What a crashed process left may be visible and not yet durable.
  bool must_sync_ = false;
};

}  // namespace perdure::detail
