#include <perdure/store.hpp>

#include <mutex>

#include "runtime/store/connection.hpp"
#include "runtime/store/sqlite/commit.hpp"
#include "runtime/store/sqlite/lifecycle.hpp"
#include "runtime/store/sqlite/listing.hpp"
#include "runtime/store/sqlite/membership.hpp"
#include "runtime/store/sqlite/pruning.hpp"
#include "runtime/store/sqlite/queues.hpp"
#include "runtime/store/sqlite/reading.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

class SqliteConnection final : public Connection {
 public:
  /// The connections to a store in memory share their `Database`.
  explicit SqliteConnection(std::shared_ptr<Database> database)
      : database_(std::move(database)), db_(*database_) {}

  Committed commit(const Batch& batch) override {
    const std::lock_guard turn{membership_mutex_};
    Committed committed = committer_.commit(batch);
    if (membership_) membership_->follow(batch, committed);
    return committed;
  }

  std::optional<TaskRecord> find(std::string_view id) override {
    const Transaction transaction{db_, Kind::read};
    const auto key = key_of(db_, id);
    if (!key) return std::nullopt;
    return record_of(db_, load_task(db_, *key));
  }

  std::vector<TaskRecord> list(const TaskFilter& filter) override {
    const Transaction transaction{db_, Kind::read};
    std::vector<TaskRecord> records;
    for (const TaskKey key : keys_matching(db_, filter)) {
      records.push_back(record_of(db_, load_task(db_, key)));
    }
    return records;
  }

  std::vector<TaskKey> settled_among(std::span<const TaskKey> tasks) override {
    const Transaction transaction{db_, Kind::read};
    std::vector<TaskKey> settled;
    for (const TaskKey task : tasks) {
      if (!db_.exists("SELECT 1 FROM tasks WHERE key = ? AND status <= ?", task,
                      TaskStatus::paused)) {
        settled.push_back(task);
      }
    }
    return settled;
  }

  std::string read_input(TaskKey task) override {
    const Transaction transaction{db_, Kind::read};
    return is_known(task) ? input_of(db_, task) : "";
  }

  std::optional<Standing> read_standing(TaskKey task) override {
    const Transaction transaction{db_, Kind::read};
    Standing standing;
    auto row = db_.query(
        "SELECT status, payload FROM tasks LEFT JOIN results ON task = key WHERE key = ?", task);
    if (!row.next(standing.status, standing.result)) return std::nullopt;
    return standing;
  }

  std::vector<Entry> read_journal(TaskKey task, std::uint64_t from) override {
    const Transaction transaction{db_, Kind::read};
    if (!is_known(task)) return {};
    return db_.journals().read(task, from);
  }

  std::optional<StoredSnapshot> read_snapshot(TaskKey task) override {
    const Transaction transaction{db_, Kind::read};
    return snapshot_of(db_, task);
  }

  Inbox read_inbox(TaskKey task, std::uint64_t after, std::uint32_t limit) override {
    const Transaction transaction{db_, Kind::read};
    return inbox_of(db_, task, after, limit);
  }

  std::map<std::string, std::string> read_published(TaskKey task,
                                                    std::optional<std::string_view> name) override {
    const Transaction transaction{db_, Kind::read};
    if (!is_known(task)) return {};
    return published_by(db_, task, name);
  }

  std::uint64_t prune(TimePoint before, const TaskFilter& filter) override {
    return prune_tasks(db_, before, filter);
  }

  void limit_queue(std::string_view queue, const QueueLimits& limits) override {
    Transaction transaction{db_, Kind::synced_write};
    set_limits(db_, queue, limits);
    transaction.commit();
  }

  void pause_queue(std::string_view queue, bool paused) override {
    Transaction transaction{db_, Kind::synced_write};
    set_paused(db_, queue, paused);
    transaction.commit();
  }

  std::vector<QueueRecord> queues() override {
    const Transaction transaction{db_, Kind::read};
    return queues_in_use(db_);
  }

  std::vector<BuildRecord> builds() override {
    const Transaction transaction{db_, Kind::read};
    auto rows = db_.query(
        "SELECT id, count FROM builds JOIN"
        " (SELECT build, count(*) AS count FROM tasks INDEXED BY tasks_by_status"
        "  WHERE status BETWEEN ? AND ? AND started GROUP BY build)"
        " ON build = number ORDER BY id",
        TaskStatus::running, TaskStatus::crashed);
    std::vector<BuildRecord> records;
    for (BuildRecord one; rows.next(one.build_id, one.tasks);) records.push_back(one);
    return records;
  }

  std::vector<std::string> definitions() override {
    const Transaction transaction{db_, Kind::read};
    return db_.column<std::string>("SELECT name FROM definitions ORDER BY name");
  }

  void join(const Worker& worker) override {
    const std::lock_guard turn{membership_mutex_};
    db_.admit_worker();
    try {
      membership_.emplace(db_, worker);
    } catch (...) {
      db_.dismiss_worker();
      throw;
    }
  }

  Poll poll(TimePoint now, std::size_t max_claims) override {
    const std::lock_guard turn{membership_mutex_};
    if (!membership_)
      fail(Errc::invalid_state, "only a worker that has joined a store can poll it");
    return membership_->poll(now, max_claims);
  }

  Wakeup wakeup() override { return {.interval = std::chrono::milliseconds{10}}; }

  void record_crash(const Crash& crash) override {
    Transaction transaction{db_, Kind::synced_write};
    auto task = try_load_task(db_, crash.lease.task);
    if (!task || !task->held || task->generation != crash.lease.generation) return;
    // Parking dates nothing.
    Lifecycle{db_, TimePoint{}}.count_crash(*task, crash);
    transaction.commit();
  }

  void leave() override {
    const std::lock_guard turn{membership_mutex_};
    if (!membership_) return;
    membership_->leave();
    membership_.reset();
    db_.dismiss_worker();
  }

 private:
  using Kind = Transaction::Kind;

  /// The rest of a pruned task outlives its row for a moment.
  bool is_known(TaskKey task) { return db_.exists("SELECT 1 FROM tasks WHERE key = ?", task); }

  std::shared_ptr<Database> database_;
  Database& db_;
  std::mutex membership_mutex_;
  Committer committer_{db_};
  std::optional<Membership> membership_;
};

}  // namespace

}  // namespace perdure::detail::sqlite_store

namespace perdure {

Store sqlite(const std::filesystem::path& path) {
  using namespace detail::sqlite_store;
  // Absolute, so that neither a later change of folder nor a name such as ":memory:" matters.
  std::error_code error;
  const auto file = std::filesystem::absolute(path, error);
  return detail::Connection::store([file, given = path, error] {
    if (given.empty()) detail::fail(Errc::invalid_argument, "the path of the store is empty");
    if (error) detail::fail(Errc::io, "cannot locate store ", given, ": ", error.message());
    return std::make_shared<SqliteConnection>(std::make_shared<Database>(file));
  });
}

Store detail::memory_store() {
  using namespace sqlite_store;
  return detail::Connection::store(
      [db = std::make_shared<Database>()] { return std::make_shared<SqliteConnection>(db); });
}

}  // namespace perdure
