#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/store/flow.hpp"
#include "runtime/store/records.hpp"
#include "runtime/store/sqlite/task_row.hpp"

namespace perdure::detail::sqlite_store {

/// What the store needs to know of a worker to choose its tasks.
struct Claimant {
  std::set<std::string> names;
  /// Its row of `builds`.
  std::int64_t build = 0;
  /// The greatest `QueueRow::served`.
  std::int64_t served = 0;
};

/// Finds and claims a worker's tasks, within one transaction. The work grows with the number of
/// pairs of a name and a queue that have tasks waiting, and not with the number of tasks.
class Claimer {
 public:
  Claimer(Database& db, Claimant& worker, TimePoint now) : db_(db), worker_(worker), now_(now) {}

  /// When there is next a deadline or, if `claiming`, something to claim. It only reads.
  std::optional<TimePoint> next_work(bool claiming);
  /// Also acts on deadlines.
  std::vector<Claim> claim(std::size_t max_claims);

 private:
  /// The first task of one name in one queue.
  struct Head {
    std::string name{};
    std::string queue{};
    StartCandidate candidate{};
    TimePoint due{};
  };
  enum class Line : std::uint8_t { sleeping, delayed, ready };

  std::optional<Head> head_from(Line line, const std::string& name, const std::string& queue);
  std::vector<Head> heads(Line line);
  /// Moves `head` on to the next task of its name and queue, if there is one.
  bool advance(Line line, Head& head);

  void cancel_overdue();
  void end_delays();
  void wake_sleepers();
  void start_pending();
  bool start_one(const std::string& queue_name, std::vector<Head>& heads);
  void take(TaskRow task);
  [[nodiscard]] bool has_enough() const;

  Database& db_;
  Claimant& worker_;
  TimePoint now_;
  std::size_t max_claims_ = 0;
  std::size_t input_bytes_ = 0;
  std::vector<Claim> claims_;
};

}  // namespace perdure::detail::sqlite_store
