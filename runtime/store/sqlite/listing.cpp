#include "runtime/store/sqlite/listing.hpp"

#include <algorithm>
#include <limits>
#include <set>

namespace perdure::detail::sqlite_store {

namespace {

class Search {
 public:
  Search(Database& db, const TaskFilter& filter)
      : db_(db),
        filter_(filter),
        statuses_(filter.statuses.begin(), filter.statuses.end()),
        // No UTF-8 has this byte.
        id_end_(filter.id_prefix + '\xFF'),
        limit_(std::min<std::size_t>(filter.limit, std::numeric_limits<std::int64_t>::max())) {
    for (const TaskStatus status : statuses_) status_bits_ |= 1 << static_cast<int>(status);
    if (statuses_.empty()) status_bits_ = -1;
  }

  std::vector<TaskKey> run() {
    const std::int64_t end = db_.value<std::int64_t>("SELECT max(key) FROM tasks").value_or(0);
    std::int64_t after = std::max(static_cast<std::int64_t>(filter_.after), std::int64_t{0});
    std::int64_t last = end;
    if (filter_.submitted_since)
      after = std::max(after, last_before(*filter_.submitted_since, {}, end));
    if (filter_.submitted_before) {
      const auto lag = db_.value<Duration>("SELECT max(lag) FROM tasks WHERE lag > 0");
      last = last_before(*filter_.submitted_before, lag.value_or(Duration{}), end);
    }
    if (filter_.id_prefix.empty()) {
      scan(after, last);
    } else {
      search_by_prefix(after, last);
    }
    return std::move(found_);
  }

 private:
  /// `submitted_at + lag` never falls as keys rise. This is the last key at which it is less than
  /// `time + slack`.
  std::int64_t last_before(TimePoint time, Duration slack, std::int64_t end) {
    std::int64_t low = 0;
    for (std::int64_t high = end; low < high;) {
      const std::int64_t middle = low + (high - low + 1) / 2;
      const auto before = db_.value<bool>(
          "SELECT submitted_at + lag - ? < ? FROM tasks WHERE key >= ? ORDER BY key LIMIT 1", slack,
          time, middle);
      if (before.value_or(false)) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }

  /// A common prefix is soonest found among the keys, and a rare one in the index of ids. This
  /// tries both with growing effort.
  void search_by_prefix(std::int64_t after, std::int64_t last) {
    for (std::int64_t effort = 256; after < last && !is_complete(); effort *= 4) {
      auto keys = db_.column<std::int64_t>(
          "SELECT key FROM tasks INDEXED BY tasks_by_id WHERE id >= ? AND id < ? LIMIT ?",
          filter_.id_prefix, id_end_, effort);
      if (std::ssize(keys) < effort) {
        std::ranges::sort(keys);
        for (const std::int64_t key : keys) {
          if (key > after && key <= last && !is_complete()) scan(key - 1, key);
        }
        return;
      }
      scan(after, std::min(last, after + effort));
      after += effort;
    }
  }

  void scan(std::int64_t after, std::int64_t last) {
    const bool by_status = !statuses_.empty() && (!statuses_.contains(TaskStatus::succeeded) ||
                                                  (filter_.name.empty() && filter_.queue.empty()));
    if (by_status) {
      for (const TaskStatus status : statuses_) {
        scan_index("INDEXED BY tasks_by_status WHERE status = ?1", status, after, last);
      }
    } else if (!filter_.name.empty()) {
      scan_index("INDEXED BY tasks_by_name WHERE name = ?1", filter_.name, after, last);
    } else if (!filter_.queue.empty()) {
      scan_index("INDEXED BY tasks_by_queue WHERE queue = ?1", filter_.queue, after, last);
    } else {
      scan_index("NOT INDEXED WHERE ?1", true, after, last);
    }
    if (by_status && statuses_.size() > 1) std::ranges::sort(found_);
    found_.resize(std::min(found_.size(), limit_));
  }

  template <class Value>
  void scan_index(const std::string& index, const Value& value, std::int64_t after,
                  std::int64_t last) {
    const auto keys = db_.column<TaskKey>(
        "SELECT key FROM tasks " + index +
            " AND key > ?2 AND key <= ?3 AND ?4 >> status & 1 AND ?5 IN ('', name)"
            " AND ?6 IN ('', queue) AND id >= ?7 AND id < ?8 AND (submitted_at >= ?9) IS NOT 0"
            " AND (submitted_at < ?10) IS NOT 0 ORDER BY key LIMIT ?11",
        value, after, last, status_bits_, filter_.name, filter_.queue, filter_.id_prefix, id_end_,
        filter_.submitted_since, filter_.submitted_before, limit_);
    found_.insert(found_.end(), keys.begin(), keys.end());
  }

  [[nodiscard]] bool is_complete() const { return found_.size() >= limit_; }

  Database& db_;
  const TaskFilter& filter_;
  std::set<TaskStatus> statuses_;
  int status_bits_ = 0;
  std::string id_end_;
  std::size_t limit_;
  std::vector<TaskKey> found_;
};

}  // namespace

std::vector<TaskKey> keys_matching(Database& db, const TaskFilter& filter) {
  return Search{db, filter}.run();
}

}  // namespace perdure::detail::sqlite_store
