#pragma once

#include <condition_variable>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/store/records.hpp"
#include "runtime/task/environment.hpp"
#include "schema/base/mutex.hpp"

namespace perdure::detail {

class Attempt;

namespace mail {

/// One write is committed, and the journal then had `length` entries.
struct Written {
  std::uint64_t length = 0;
};
struct InboxChanged {};
struct LeaseLost {};
/// It has started, or ended.
struct AttemptMoved {
  std::shared_ptr<Attempt> attempt;
};

}  // namespace mail

struct Mail {
  Lease lease;
  std::variant<std::unique_ptr<Claim>, mail::Written, mail::InboxChanged, mail::LeaseLost,
               mail::AttemptMoved>
      news;
};

/// How other threads reach a scheduler.
class Mailbox {
 public:
  /// Takes the mail. With none, it only wakes the scheduler.
  void post(std::span<Mail> mail) {
    {
      const Lock lock{mutex_};
      if (closed_) return;
      std::ranges::move(mail, std::back_inserter(mail_));
      woken_ = true;
    }
    changed_.notify_one();
  }

  void post(Mail one) { post(std::span{&one, 1}); }
  void wake() { post(std::span<Mail>{}); }

  /// Gives `empty` the mail, and keeps its room for the next. Returns whether it was woken.
  bool take(std::vector<Mail>& empty) {
    const Lock lock{mutex_};
    mail_.swap(empty);
    return std::exchange(woken_, false);
  }

  /// Returns whether it was woken.
  bool wait_for(Duration timeout) {
    Lock lock{mutex_};
    return changed_.wait_for(lock, std::min<Duration>(timeout, std::chrono::hours{1}),
                             [&]() PERDURE_REQUIRES(mutex_) { return woken_; });
  }

  /// Drops what it has, and all that comes.
  void close() {
    std::vector<Mail> dropped;
    const Lock lock{mutex_};
    closed_ = true;
    dropped.swap(mail_);
  }

 private:
  Mutex mutex_;
  std::condition_variable changed_;
  std::vector<Mail> mail_ PERDURE_GUARDED_BY(mutex_);
  bool woken_ PERDURE_GUARDED_BY(mutex_) = false;
  bool closed_ PERDURE_GUARDED_BY(mutex_) = false;
};

/// One for each scheduler. A task always goes to the same one, which so sees its leases in order.
struct Mailboxes : std::vector<std::shared_ptr<Mailbox>> {
  explicit Mailboxes(unsigned count) {
    while (size() < count) push_back(std::make_shared<Mailbox>());
  }
  [[nodiscard]] std::size_t index_of(TaskKey task) const {
    return static_cast<std::size_t>(task) % size();
  }
};

}  // namespace perdure::detail
