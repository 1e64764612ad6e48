#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "runtime/store/records.hpp"
#include "runtime/store/sqlite/claimer.hpp"

namespace perdure::detail::sqlite_store {

/// One worker's time in a store, from `Connection::join` to `leave`.
class Membership {
 public:
  /// Frees what the last worker held. The caller has the worker's lock.
  Membership(Database& db, const Worker& worker);

  Poll poll(TimePoint now, std::size_t max_claims);
  /// Forgets the tasks that a committed batch gave up.
  void follow(const Batch& batch, const Committed& committed);
  void leave();

 private:
  struct Held {
    std::uint64_t generation = 0;
    /// The last that the worker was told of.
    std::uint64_t inbox_version = 0;
  };
  /// A poll's findings, which count once its transaction has ended well.
  struct Findings {
    Poll poll;
    std::map<TaskKey, std::uint64_t> inbox_versions;
    std::int64_t last_notice = 0;
  };
  /// Why another poll would find nothing.
  struct Lull {
    Database::Version database_version;
    bool claiming = false;
    std::optional<TimePoint> until;
  };

  /// Nothing if there is work that needs a write.
  std::optional<Findings> look(TimePoint now, bool claiming);
  Findings work(TimePoint now, std::size_t max_claims);
  bool is_replaced();
  void read_notices(Findings& findings);
  Poll accept(Findings findings);
  void free_held_tasks();

  Database& db_;
  Claimant claimant_;
  /// `worker.number` after this one.
  std::int64_t number_ = 0;
  std::map<TaskKey, Held> held_;
  std::int64_t last_notice_ = 0;
  std::int64_t first_kept_notice_ = 0;
  std::optional<Lull> lull_;
};

}  // namespace perdure::detail::sqlite_store
