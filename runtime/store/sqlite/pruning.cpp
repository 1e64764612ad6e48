#include "runtime/store/sqlite/pruning.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "runtime/store/sqlite/queues.hpp"
#include "runtime/store/sqlite/task_row.hpp"

namespace perdure::detail::sqlite_store {

namespace {

// A task vanishes with its row. What else it has may be too much for one transaction, so `pruned`
// remembers it until that is gone too, even if the process dies meanwhile.
class Pruner {
 public:
  Pruner(Database& db, TimePoint before, const TaskFilter& filter)
      : db_(db), before_(before), filter_(filter) {}

  /// Does a small part of the work. False once none is left.
  bool advance() { return sweep() || remove_next(); }

  [[nodiscard]] std::uint64_t removed() const { return removed_; }

 private:
  bool sweep() {
    const auto task = db_.value<TaskKey>("SELECT task FROM pruned LIMIT 1");
    if (!task) return false;
    if (!db_.journals().drop(*task, 8)) return true;
    constexpr std::pair<std::string_view, int> parts[] = {
        {"DELETE FROM signal_keys WHERE (task, name, key) IN"
         " (SELECT task, name, key FROM signal_keys WHERE task = ?1 LIMIT ?2)",
         1000},
        {"DELETE FROM messages WHERE rowid IN (SELECT rowid FROM messages WHERE task = ?1 LIMIT "
         "?2)",
         8},
        {"DELETE FROM published WHERE rowid IN"
         " (SELECT rowid FROM published WHERE task = ?1 LIMIT ?2)",
         8}};
    for (const auto& [sql, rows] : parts) {
      if (db_.execute(sql, task, rows) == rows) return true;
    }
    db_.execute("DELETE FROM inputs WHERE task = ?", task);
    db_.execute("DELETE FROM continued_inputs WHERE task = ?", task);
    db_.execute("DELETE FROM results WHERE task = ?", task);
    db_.execute("DELETE FROM pruned WHERE task = ?", task);
    return true;
  }

  bool remove_next() {
    // Two searches, since SQLite would scan all that ended at one time to compare both columns.
    auto key = db_.value<TaskKey>(
        "SELECT key FROM tasks INDEXED BY tasks_ended WHERE ended_at = ? AND key > ?"
        " ORDER BY key LIMIT 1",
        ended_at_, key_);
    if (!key) {
      key = db_.value<TaskKey>(
          "SELECT key FROM tasks INDEXED BY tasks_ended WHERE ended_at > ?"
          " ORDER BY ended_at, key LIMIT 1",
          ended_at_);
    }
    if (!key) return false;
    const TaskRow task = load_task(db_, *key);
    key_ = task.key;
    ended_at_ = task.ended_at.value_or(before_);
    if (ended_at_ >= before_) return false;
    if (matches(task)) {
      db_.execute("DELETE FROM tasks WHERE key = ?", task.key);
      db_.execute("INSERT INTO pruned VALUES (?)", task.key);
      ++removed_;
    }
    return true;
  }

  [[nodiscard]] bool matches(const TaskRow& task) const {
    return (filter_.statuses.empty() || std::ranges::count(filter_.statuses, task.status) != 0) &&
           (filter_.name.empty() || filter_.name == task.name) &&
           (filter_.queue.empty() || filter_.queue == task.options.queue) &&
           task.id.starts_with(filter_.id_prefix);
  }

  Database& db_;
  TimePoint before_;
  const TaskFilter& filter_;
  /// The last task that was looked at.
  TimePoint ended_at_ = TimePoint::min();
  TaskKey key_{};
  std::uint64_t removed_ = 0;
};

}  // namespace

std::uint64_t prune_tasks(Database& db, TimePoint before, const TaskFilter& filter) {
  using namespace std::chrono_literals;
  Pruner pruner{db, before, filter};
  for (bool more = true; more;) {
    {
      Transaction transaction{db, Transaction::Kind::write};
      const auto until = std::chrono::steady_clock::now() + 5ms;
      do {
        more = pruner.advance();
      } while (more && std::chrono::steady_clock::now() < until);
      transaction.commit();
    }
    // Lets in the other threads of this connection, which a mutex alone does not.
    if (more) std::this_thread::sleep_for(500us);
  }
  {
    Transaction transaction{db, Transaction::Kind::synced_write};
    drop_unused_queues(db);
    db.journals().sort_log();
    transaction.commit();
  }
  // The log has earlier copies of the pages. They may be those of a prune that was interrupted, so
  // this is done even if nothing was removed.
  if (!db.empty_log()) {
    fail(Errc::unavailable, "cannot finish pruning store ", db.name(), ": ", pruner.removed(),
         " tasks were removed, but their data stays in its files while another program is in the "
         "middle of reading them; prune again when that has finished");
  }
  return pruner.removed();
}

}  // namespace perdure::detail::sqlite_store
