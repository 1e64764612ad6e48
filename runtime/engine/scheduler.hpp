#pragma once

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <unordered_map>

#include "runtime/engine/alarms.hpp"
#include "runtime/engine/resident_task.hpp"

namespace perdure::detail {

/// Gives turns to the tasks of one thread, which they never leave while they are in memory, and
/// evicts those that have waited longest.
class Scheduler {
 public:
  Scheduler(const TaskHost& host, Residency& residency, Committer& committer, Mailbox& mailbox)
      : host_(&host), residency_(&residency), committer_(&committer), mailbox_(&mailbox) {}
  ~Scheduler() { drop_all(); }
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Reads the mail, and gives some turns. Returns false if there was nothing to do.
  bool work();
  void wait();
  /// When it next has work, unless there is mail or the wall clock steps.
  [[nodiscard]] SteadyTime next_alarm() const;

  /// Any thread may ask. Tasks are handed back as their attempts end, or else at `deadline`.
  void drain(SteadyTime deadline);
  [[nodiscard]] bool drained() const { return draining_ && tasks_.empty(); }
  /// Whether the deadline cut any attempt short.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

  /// Forgets every task, as a crash would.
  void drop_all();
  [[nodiscard]] bool has_attempts() const { return attempting_ != 0; }
  /// Null unless the task is in memory.
  [[nodiscard]] const ResidentTask* find(TaskKey key) const;

 private:
  /// It is in `ready_`, in `waiting_`, or in neither.
  struct Record : boost::intrusive::list_base_hook<> {
    Record(const TaskHost& host, Claim claim, Output& output)
        : task(host, std::move(claim), output) {}
    [[nodiscard]] TaskKey key() const { return task.claim().lease.task; }

    bool is_ready = false;
    bool has_attempts = false;
    ResidentTask task;
    Residency::Share share = Residency::newcomer;
    DueTime alarm;
  };

  void read(Mail& mail);
  void make_ready(Record& record);
  void give_turns();
  void give_turn(Record& record);
  void hand_over_output();
  void account_for(Record& record, Residency::Share share, bool has_attempts);
  void set_alarm(Record& record, DueTime alarm);
  void fire_alarms(SteadyTime now);
  void unlink(Record& record);
  void remove(Record& record);
  void evict(Record& record);
  void set_aside(Record& record);
  bool keep_to_budget();
  void follow_drain(SteadyTime now);

  const TaskHost* host_;
  Residency* residency_;
  Committer* committer_;
  Mailbox* mailbox_;
  std::unordered_map<TaskKey, Record> tasks_;
  /// Those that have given up a place in their queue, and must not be re-executed here.
  std::unordered_map<TaskKey, Record> set_aside_;
  /// At this many, the store is asked which of them have ended elsewhere.
  std::size_t set_aside_limit_ = 0;
  boost::intrusive::list<Record> ready_;
  /// Those that can be evicted, the longest waiting first.
  boost::intrusive::list<Record> waiting_;
  /// How many have work in hand, and how many of those have running attempts.
  int active_ = 0;
  int attempting_ = 0;
  Alarms<SteadyTime> steady_alarms_;
  Alarms<TimePoint> wall_alarms_;
  std::vector<Mail> mail_;
  Output output_;
  bool grew_ = false;

  std::atomic<SteadyTime> deadline_ = SteadyTime::max();
  bool draining_ = false;
  bool cut_short_ = false;
};

}  // namespace perdure::detail
