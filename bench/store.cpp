// usage: store-speed FOLDER|--postgres [TASKS]
//
// Measures the SQLite store with files in FOLDER, or the PostgreSQL store in a throwaway cluster: a
// step against a bare synced commit, and each operation in a store of TASKS tasks, a million by
// default, against one of 10,000.

#include <perdure/postgres.hpp>

#include <libpq-fe.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "bench/stopwatch.hpp"
#include "runtime/store/connection.hpp"
#include "tests/support/postgres.hpp"

namespace {

using namespace perdure;
using namespace perdure::detail;
using namespace std::chrono_literals;
namespace fs = std::filesystem;
using Work = std::function<void()>;

constexpr TimePoint epoch{1'700'000'000s};

/// Runs two operations by turns, and prints the median over rounds of each one's mean time.
void compare(const char* what, const Work& base, const Work& measured, int per_round,
             double share = 1) {
  constexpr int rounds = 15;
  std::vector<double> times_us[2];
  for (int round = 0; round < rounds * 2; ++round) {
    bench::Stopwatch watch;
    for (int i = 0; i < per_round; ++i) (round % 2 == 0 ? base : measured)();
    times_us[round % 2].push_back(watch.lap() * 1e6 / per_round);
  }
  for (auto& times : times_us) std::ranges::sort(times);
  const double base_us = times_us[0][rounds / 2];
  const double measured_us = times_us[1][rounds / 2] * share;
  std::printf("%-34s %9.1f us %9.1f us %6.2fx\n", what, base_us, measured_us,
              measured_us / base_us);
  std::fflush(stdout);
}

struct Database {
  Store store;
  /// Commits one row to a table of its own.
  Work bare_commit;
  /// Does what the database does by itself in the minutes after it has grown.
  Work settle = [] {};
};
using NewDatabase = std::function<Database()>;

Database sqlite_database(const fs::path& file) {
  sqlite3* opened = nullptr;
  sqlite3_open((file.native() + "-bare").c_str(), &opened);
  const std::shared_ptr<sqlite3> bare{opened, sqlite3_close_v2};
  sqlite3_exec(opened, "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (v)",
               nullptr, nullptr, nullptr);
  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(opened, "INSERT INTO t VALUES (42)", -1, &prepared, nullptr);
  return {sqlite(file), [bare, insert = std::shared_ptr<sqlite3_stmt>{prepared, sqlite3_finalize}] {
            if (sqlite3_step(insert.get()) != SQLITE_DONE) {
              throw Error{Errc::io, sqlite3_errmsg(bare.get())};
            }
            sqlite3_reset(insert.get());
          }};
}

Database postgres_database(const std::string& url) {
  const std::shared_ptr<PGconn> bare{PQconnectdb(url.c_str()), PQfinish};
  const auto statement = [&](const char* sql) {
    return [bare, sql] {
      const std::shared_ptr<PGresult> result{PQexec(bare.get(), sql), PQclear};
      if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) {
        throw Error{Errc::io, PQerrorMessage(bare.get())};
      }
    };
  };
  statement("CREATE TABLE t (v int)")();
  return {postgres(url), statement("INSERT INTO t VALUES (42)"), statement("VACUUM ANALYZE")};
}

std::shared_ptr<Connection> new_worker(const Database& database) {
  auto store = Connection::open(database.store);
  store->join({"worker", "build", {"job", "rare"}});
  return store;
}

Submission job(const std::string& id, const SubmitOptions& options = {}, const char* name = "job") {
  return {id, name, R"({"order":17})", 7, options, false};
}

void measure_steps(const Database& database, std::size_t tasks, int per_round) {
  const Work& commit = database.bare_commit;
  const auto store = new_worker(database);
  Batch batch{.now = epoch};
  for (std::size_t i = 0; i < tasks; ++i) batch.requests.emplace_back(job(std::to_string(i)));
  store->commit(batch);
  batch.requests.clear();
  for (const Claim& claim : store->poll(epoch, tasks).claims)
    batch.writes.emplace_back().lease = claim.lease;
  std::uint64_t position = 0;
  const Work step = [&] {
    for (const EntryKind kind : {EntryKind::step, EntryKind::step_succeeded}) {
      batch.sync = kind != EntryKind::step;
      const Entry entry{position, kind, position / 2 + 1, epoch, "charge", batch.sync ? "42" : ""};
      for (TaskWrite& write : batch.writes) write.entries = {entry};
      store->commit(batch);
      ++position;
    }
  };

  // A log that has reached its size is quicker to sync than one that grows.
  for (int i = 0; i < 1100; ++i) commit();
  for (int i = 0; i < per_round * 11; ++i) step();
  compare(tasks == 1 ? "a step of one task" : "a step among 100 tasks", commit, step, per_round,
          1.0 / static_cast<double>(tasks));
}

/// A store whose tasks wait in equal numbers for each reason that there is.
class Backlog {
 public:
  Backlog(const Database& database, int tasks) : store_(new_worker(database)), tasks_(tasks) {
    store_->limit_queue("limited", {.concurrency = 1});
    store_->limit_queue("keyed", {.concurrency_per_key = 1});
    store_->pause_queue("paused", true);
    for (int first = 0; first < tasks; first += 1000) {
      Batch batch{.now = time_of(first), .sync = false};
      for (int i = first; i < first + 1000; ++i) batch.requests.emplace_back(waiting(i));
      store_->commit(batch);
      batch.requests.clear();
      for (const Claim& claim : store_->poll(now_, 1000).claims) {
        batch.writes.push_back({.lease = claim.lease, .then = Release{}});
      }
      store_->commit(batch);
    }
    store_->commit({now_, {job("sleeper", {"rare"}, "rare")}});
    commit({.lease = claim(), .then = Release{}});
    database.settle();
  }

  void poll() { store_->poll(now_, 10); }
  /// A worker that had no room polls again, which takes a fresh look.
  void look() {
    store_->poll(now_, 0);
    poll();
  }
  void run_task() {
    request(job("new-" + std::to_string(++made_), {"keyed", "free"}));
    commit({.lease = claim(), .then = Conclusion{TaskStatus::succeeded, "1"}});
  }
  void wake() {
    request(Signal{"sleeper", "go", "1"});
    ++signals_;
    commit({.lease = claim(), .consumed = {signals_}, .then = Release{std::nullopt, signals_}});
  }
  void list(const TaskFilter& filter) {
    if (store_->list(filter).empty()) throw Error{Errc::invalid_state, "nothing was listed"};
  }
  [[nodiscard]] TimePoint middle() const { return time_of(tasks_ / 2); }

 private:
  static TimePoint time_of(int index) { return epoch + 1us * index; }

  [[nodiscard]] Submission waiting(int index) const {
    const std::string id = "order-" + std::to_string(index);
    const SubmitOptions options[] = {{"limited"},
                                     {"paused"},
                                     {"keyed", "one"},
                                     {"keyed", std::to_string(index / 16)},
                                     {.start_at = now_ + 24h, .deadline = now_ + 48h},
                                     {},
                                     {}};
    return index % 8 == 7 ? job(id, {.key = id}, "undefined") : job(id, options[index % 8]);
  }

  Lease claim() { return store_->poll(now_, 10).claims.at(0).lease; }
  void request(const Request& one) { store_->commit({now_, {one}, {}, false}); }
  void commit(const TaskWrite& write) { store_->commit({now_, {}, {write}, false}); }

  std::shared_ptr<Connection> store_;
  int tasks_;
  TimePoint now_ = epoch + 1h;
  int made_ = 0;
  std::uint64_t signals_ = 0;
};

void measure_growth(const NewDatabase& new_database, int tasks) {
  Backlog small{new_database(), 10'000};
  Backlog large{new_database(), tasks};
  const auto both = [&](const char* what, const std::function<void(Backlog&)>& work) {
    compare(
        what, [&] { work(small); }, [&] { work(large); }, 10);
  };
  const auto listing = [&](const char* what, const TaskFilter& filter) {
    both(what, [&](Backlog& store) { store.list(filter); });
  };
  both("an idle poll", &Backlog::poll);
  both("two polls that look", &Backlog::look);
  both("submit, claim and end, unsynced", &Backlog::run_task);
  both("signal, claim and release, unsynced", &Backlog::wake);
  listing("list", {});
  listing("list by status", {.statuses = {TaskStatus::succeeded, TaskStatus::failed}});
  listing("list by name", {.name = "rare"});
  listing("list by queue", {.queue = "rare"});
  listing("list by a rare prefix", {.id_prefix = "new-"});
  listing("list by a common prefix", {.id_prefix = "order-"});
  both("list since a time",
       [](Backlog& store) { store.list({.submitted_since = store.middle()}); });
  listing("list before a time", {.submitted_before = epoch + 1us, .after = TaskKey{950}});
}

void measure(const NewDatabase& new_database, int tasks) {
  std::printf("%-34s %12s %12s\n", "", "bare commit", "perdure");
  measure_steps(new_database(), 1, 100);
  measure_steps(new_database(), 100, 20);
  std::printf("\n%-34s %12d %12d\n", "tasks in the store", 10'000, tasks);
  measure_growth(new_database, tasks);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 2) {
    std::fputs("usage: store-speed FOLDER|--postgres [TASKS]\n", stderr);
    return 2;
  }
  const int tasks = count > 2 ? std::stoi(arguments[2]) : 1'000'000;
  if (arguments[1] == std::string_view{"--postgres"}) {
    std::puts("\nPostgreSQL");
    test::PostgresCluster cluster{{"fsync=on", "shared_buffers=512MB", "max_wal_size=4GB"}};
    measure([&] { return postgres_database(cluster.new_database()); }, tasks);
    return 0;
  }
  const fs::path folder = fs::path{arguments[1]} / "store-speed";
  if (!fs::create_directory(folder)) throw Error{Errc::io, folder.native() + " is there already"};
  int files = 0;
  measure([&] { return sqlite_database(folder / std::to_string(++files)); }, tasks);
  fs::remove_all(folder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "store-speed: %s\n", error.what());
  return 1;
}
