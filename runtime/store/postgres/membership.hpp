#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "runtime/store/postgres/link.hpp"
#include "runtime/store/records.hpp"

namespace perdure::detail::pg {

/// A connection's side of its row in `perdure.sessions`, which outlasts reconnections.
struct Session {
  std::int64_t id = 0;
  /// The last batch that the server has said it committed.
  std::int64_t acknowledged = 0;
  std::int64_t epoch = 0;
  /// The last time that the caller gave, for the calls that take none.
  TimePoint now{};

  /// Adds these and the schema's version to an operation's arguments.
  [[nodiscard]] std::string sign(nlohmann::json args) const;
};

/// A worker's place in the store, and what it believes that it holds.
class Membership {
 public:
  /// Joins.
  Membership(Link& link, Session& session, Worker worker);

  [[nodiscard]] const Worker& worker() const { return worker_; }

  Poll poll(std::size_t max_claims);
  void leave();

  /// Called before a batch is sent, and once it is known to be committed.
  void expect(const Batch& batch);
  void follow(const Batch& batch, const std::set<Lease>& refused);

  /// Nothing unless the worker is sure that it has that lease, but for news that it has yet to
  /// poll.
  [[nodiscard]] std::optional<std::uint64_t> journal_length(Lease lease) const;

 private:
  struct Held {
    std::uint64_t generation = 0;
    std::uint64_t inbox_version = 0;
    std::uint64_t entries = 0;
  };

  Link::Answer enrol(std::string_view operation);
  void take_stock();
  void learn(TaskKey task, Held found);
  void accept_claims(const Link::Answer& answer);

  Link& link_;
  Session& session_;
  Worker worker_;
  std::map<TaskKey, Held> held_;
  /// The leases that the batch in flight gives up.
  std::set<Lease> ending_;
  /// What the next poll that succeeds will tell.
  Poll news_;
  /// The store may have given out claims or notices that never arrived.
  bool in_doubt_ = false;
};

}  // namespace perdure::detail::pg
