#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "runtime/engine/resident_task.hpp"

namespace perdure::detail {

/// Gives turns to the tasks of one thread, which they never leave while they are in memory, and
/// evicts those that have waited longest.
class Scheduler {
 public:
  Scheduler(Workshop& workshop, Clerk& clerk, Mailbox& mailbox)
      : workshop_(&workshop), clerk_(&clerk), mailbox_(&mailbox) {}
  ~Scheduler() { drop_all(); }
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Reads the mail, and gives some turns. Returns false if there was nothing to do.
  bool work();
  void wait();
  [[nodiscard]] SteadyTime next_alarm() const;

  /// Any thread may ask. Tasks are handed back as their attempts end, or else at `deadline`.
  void drain(SteadyTime deadline);
  [[nodiscard]] bool drained() const { return draining_ && tasks_.empty(); }
  /// Whether the deadline cut any attempt short.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

  /// Forgets every task, as a crash would.
  void drop_all();
  [[nodiscard]] bool has_attempts() const;
  /// Null unless the task is in memory.
  [[nodiscard]] const ResidentTask* find(TaskKey key) const;

 private:
  struct Place {
    Place(Workshop& workshop, Claim claim, std::vector<Filing>& filings)
        : task(workshop, std::move(claim), filings) {}

    ResidentTask task;
    Residency::Share share = Residency::newcomer;
    bool is_ready = false;
    SteadyTime alarm = SteadyTime::max();
    std::optional<std::list<TaskKey>::iterator> among_waiting;
  };

  void read(Mail& letter);
  void make_ready(TaskKey key, Place& place);
  void give_turn(TaskKey key, Place& place);
  void set_alarm(TaskKey key, Place& place, SteadyTime alarm);
  void stop_waiting(Place& place);
  void remove(TaskKey key);
  void evict(TaskKey key);
  bool keep_to_budget();
  void follow_drain(SteadyTime now);

  Workshop* workshop_;
  Clerk* clerk_;
  Mailbox* mailbox_;
  std::unordered_map<TaskKey, Place> tasks_;
  /// May name tasks that are gone.
  std::deque<TaskKey> ready_;
  /// Those that can be evicted, the longest waiting first.
  std::list<TaskKey> waiting_;
  std::set<std::pair<SteadyTime, TaskKey>> alarms_;
  std::vector<Filing> filings_;
  bool grew_ = false;

  std::atomic<SteadyTime> deadline_ = SteadyTime::max();
  bool draining_ = false;
  bool cut_short_ = false;
};

}  // namespace perdure::detail
