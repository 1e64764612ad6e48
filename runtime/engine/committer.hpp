#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/engine/residency.hpp"
#include "runtime/engine/task_host.hpp"
#include "runtime/engine/watchers.hpp"
#include "schema/base/mutex.hpp"

namespace perdure::detail {

/// A client's request on its way through the store.
struct PendingRequest {
  Latch answered;
  Reply reply;
};

/// A task's write, with what is announced once it is committed.
struct PendingWrite {
  TaskWrite write;
  bool sync = true;
  /// The journal's length after it.
  std::uint64_t length = 0;
  /// Set if it gives the task up, or sets a signal aside.
  std::string task_id{};
  std::string task_name{};
};

/// Commits what every task and client hands in, as one batch at a time, and polls the store for
/// work. Whatever arrives during one commit goes into the next, which is what groups them.
///
/// One thread calls `work` and `wait`. Any thread may call the rest.
class Committer {
 public:
  Committer(std::shared_ptr<Connection> store, const TaskHost& host, Residency& residency,
            Watchers& watchers)
      : store_(std::move(store)), host_(&host), residency_(&residency), watchers_(&watchers) {}

  std::shared_ptr<PendingRequest> request(Request request);
  enum class Caller : bool { busy, idle };
  /// Takes the writes. If the committer's thread sleeps, an idle caller commits them itself, which
  /// saves waking that thread and being woken by it.
  void submit(std::vector<PendingWrite>& writes, Caller caller);
  /// Polls soon, if the last poll had to leave work for lack of room.
  void room_made();

  void join(const Worker& worker);
  void stop_claiming();
  /// Leaves the store once all that was submitted is committed, and then opens `left`.
  void leave(std::shared_ptr<Latch> left);
  /// Refuses what is still to do, and lets go of the store. Nothing may be in `work`.
  void close();
  /// Takes back the writes that are in no batch yet.
  std::vector<PendingWrite> withdraw_writes();

  /// Why the store is unavailable, or empty.
  [[nodiscard]] std::string outage();

  /// Does what is due. Returns false if nothing was.
  bool work();
  void wait();
  /// When the store next has work, as of the last poll.
  [[nodiscard]] std::optional<TimePoint> next_work() const { return next_work_; }
  void poll_soon();
  /// Has the next `work` look for watched tasks that have settled.
  void check_soon() { check_wanted_ = true; }

 private:
  /// A batch, and whom to tell of it.
  struct PendingBatch {
    Batch batch;
    std::vector<std::shared_ptr<PendingRequest>> requests;
    std::vector<PendingWrite> writes;
    /// A commit of it may have taken effect, so it must be repeated as it is.
    bool is_in_doubt = false;

    void refuse_requests(const Error& error);
  };

  bool try_work();
  void record_crash();
  /// Answers the waiting requests at once, if the failure is one that waiting does not cure.
  void refuse_if_permanent(const std::exception& failure);
  /// Returns false if the committer's thread has to do it, or what follows from it.
  bool commit_here();
  void take_batch() PERDURE_REQUIRES(commit_mutex_);
  void commit_batch() PERDURE_REQUIRES(commit_mutex_);
  void announce_write(const PendingWrite& pending, const TaskWrite& write)
      PERDURE_REQUIRES(commit_mutex_);
  bool poll(SteadyTime now) PERDURE_REQUIRES(commit_mutex_);
  void check_watched(SteadyTime now);
  void post(Lease lease, decltype(Mail::news) news) PERDURE_REQUIRES(commit_mutex_);
  void send_mail() PERDURE_REQUIRES(commit_mutex_);
  void set_outage(const std::string& cause);
  void wake();

  std::shared_ptr<Connection> store_;
  const TaskHost* host_;
  Residency* residency_;
  Watchers* watchers_;

  /// Held for as long as a commit takes, and taken before `queue_mutex_`.
  Mutex commit_mutex_;
  std::optional<PendingBatch> current_ PERDURE_GUARDED_BY(commit_mutex_);
  /// Why a caller could not commit that, for the committer's thread to deal with.
  std::exception_ptr failure_ PERDURE_GUARDED_BY(commit_mutex_);
  /// By scheduler.
  std::vector<std::vector<Mail>> outgoing_ PERDURE_GUARDED_BY(commit_mutex_);

  Mutex queue_mutex_;
  PendingBatch next_ PERDURE_GUARDED_BY(queue_mutex_);
  std::string outage_ PERDURE_GUARDED_BY(queue_mutex_);
  std::shared_ptr<Latch> left_ PERDURE_GUARDED_BY(queue_mutex_);
  bool closed_ PERDURE_GUARDED_BY(queue_mutex_) = false;

  std::atomic<bool> asleep_ = false;
  std::atomic<bool> woken_ = false;
  std::atomic<bool> is_worker_ = false;
  std::atomic<bool> claims_ = false;
  std::atomic<bool> lacked_room_ = false;
  std::atomic<bool> poll_wanted_ = false;
  std::atomic<bool> check_wanted_ = false;

  // The working thread's own.
  std::optional<TimePoint> next_work_;
  Connection::Wakeup wakeup_;
  SteadyTime next_poll_{};
  SteadyTime next_check_{};
  SteadyTime retry_at_{};
  Duration retry_delay_{};
  bool failure_lasts_ = false;
};

}  // namespace perdure::detail
