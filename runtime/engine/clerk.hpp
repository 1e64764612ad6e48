#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/engine/workshop.hpp"

namespace perdure::detail {

/// A client's request on its way through the store.
struct Errand {
  Latch answered;
  Reply reply;
};

/// A task's write, with what its commit must be told to whom.
struct Filing {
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
class Clerk {
 public:
  Clerk(Workshop& workshop, std::shared_ptr<Connection> store)
      : workshop_(&workshop), store_(std::move(store)) {}

  std::shared_ptr<Errand> request(Request request);
  enum class Filer : bool { busy, idle };
  /// Takes the filings. If the clerk's thread sleeps, an idle filer commits them itself, which
  /// saves waking that thread and being woken by it.
  void file(std::vector<Filing>& filings, Filer filer);
  /// Polls soon, if the last poll had to leave work for lack of room.
  void room_made();

  void join(const Worker& worker);
  void stop_claiming();
  /// Leaves the store once all that was filed is committed, and then opens `left`.
  void leave(std::shared_ptr<Latch> left);
  /// Refuses what is still to do, and lets go of the store. Nothing may be in `work`.
  void close();
  /// Drops what tasks have filed, as a crash would.
  void forget_filings();

  /// Why the store is unavailable, or empty.
  [[nodiscard]] std::string outage();

  /// Does what is due. Returns false if nothing was.
  bool work();
  void wait();
  /// When the store next has work, as of the last poll.
  [[nodiscard]] std::optional<TimePoint> next_work() const { return next_work_; }
  void poll_soon();

  /// For tests. It may drop writes from the end of a batch.
  std::function<void(Batch&)> before_commit;

 private:
  /// A batch, and whom to tell of it.
  struct Bundle {
    Batch batch;
    std::vector<std::shared_ptr<Errand>> errands;
    std::vector<Filing> filings;
    /// A commit of it may have taken effect, so it must be repeated as it is.
    bool is_in_doubt = false;

    void refuse_requests(const Error& error);
  };

  bool try_work();
  void record_crash();
  /// Answers the waiting requests at once, if the failure is one that waiting does not cure.
  void meet_failure(const std::exception& failure);
  /// Returns false if the clerk's thread has to do it, or what follows from it.
  bool commit_here();
  void take_bundle();
  void commit_bundle();
  void announce_write(const Filing& filing, const TaskWrite& write);
  bool poll(SteadyTime now);
  void check_watched(SteadyTime now);
  void post(Lease lease, decltype(Mail::news) news);
  void send_mail();
  void set_outage(const std::string& cause);
  void ring();

  Workshop* workshop_;
  std::shared_ptr<Connection> store_;

  std::mutex mutex_;
  Bundle next_;
  std::string outage_;
  std::shared_ptr<Latch> left_;
  bool closed_ = false;
  std::atomic<bool> asleep_ = false;
  std::atomic<bool> rung_ = false;
  std::atomic<bool> is_worker_ = false;
  std::atomic<bool> claims_ = false;
  std::atomic<bool> lacked_room_ = false;
  std::atomic<bool> poll_wanted_ = false;

  /// Held for as long as a commit takes, and taken before `mutex_`. It guards the next three.
  std::mutex working_;
  std::optional<Bundle> in_hand_;
  /// Why a filer could not commit that, for the clerk's thread to deal with.
  std::exception_ptr failure_;
  std::vector<std::vector<Mail>> outgoing_;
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
