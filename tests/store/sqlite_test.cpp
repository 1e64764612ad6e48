#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <iterator>
#include <list>
#include <set>
#include <sstream>
#include <thread>
#include <utility>

#include "schema/base/file.hpp"
#include "tests/store/store_file.hpp"

namespace perdure::test {

Store fresh_store() {
  const auto folder = std::make_shared<TempDir>();
  return Connection::store([folder] {
    auto connection = Connection::open(sqlite(*folder / "tasks.db"));
    auto* const pointer = connection.get();
    const auto both = std::make_shared<std::pair<decltype(folder), decltype(connection)>>(
        folder, std::move(connection));
    return std::shared_ptr<Connection>{both, pointer};
  });
}

namespace {

FILE_TEST("a new store is private, and says what it is") {
  const auto store = open();
  store->commit(submitting("a"));
  for (const auto& file : fs::directory_iterator{folder.path()}) {
    CAPTURE(file.path());
    CHECK(file.status().permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  }
  CHECK(sql("PRAGMA journal_mode") == "wal");
  CHECK(sql("PRAGMA user_version") == "2");
  CHECK(read_file(path).substr(68, 4) == "PRDR");
}

FILE_TEST("an empty file, or a link to a file that is not there yet, becomes a store") {
  SECTION("empty") { write_file(path, ""); }
  SECTION("link") { fs::create_symlink("real.db", path); }
  SECTION("a name that means something to SQLite") { path = folder / "file:a?mode=ro#%20"; }
  open()->commit(submitting("a"));
  CHECK(open()->find("a"));
  CHECK(fs::file_size(path) > 0);
}

FILE_TEST("a file that is not this version's store is refused, and left as it was") {
  const bool leave_log = GENERATE(false, true);
  Errc code = Errc::unrecognized;
  std::string cause = "not a SQLite database";
  SECTION("text") { write_file(path, std::string(5000, 'x')); }
  SECTION("one byte") { write_file(path, "\n"); }
  SECTION("another program's database") {
    sql("PRAGMA journal_mode=WAL; CREATE TABLE tasks (id)", leave_log);
    cause = "another program's";
  }
  SECTION("a newer version") {
    open().reset();
    sql("PRAGMA user_version=3", leave_log);
    code = Errc::unsupported;
    cause = "version 3";
  }
  SECTION("a store that was cut short") {
    open().reset();
    fs::resize_file(path, 8192);
    code = Errc::corrupt;
    cause = "malformed";
  }
  const auto before = contents();
  const Error error = error_from([&] { return open(); });
  CHECK(error.code() == code);
  CHECK_THAT(error.what(), contains(cause) && contains(path));
  CHECK((contents() == before));
}

FILE_TEST("a journal whose bytes are damaged is an error, and never a shorter journal") {
  Lease lease;
  {
    const auto store = open();
    store->join(some_worker);
    store->commit(submitting("a"));
    lease = store->poll(start_of_test, 1).claims.at(0).lease;
    for (std::uint64_t position = 0; position < 4; ++position) {
      const Entry entry{
          position, EntryKind::step, 1, {}, "a", std::string(position == 1 ? 20'000 : 1, '7')};
      store->commit({.now = start_of_test, .writes = {{lease, {entry}}}});
    }
    REQUIRE(store->read_journal(lease.task, 0).size() == 4);
  }
  sql(GENERATE("UPDATE journal SET entries = substr(entries, 1, 100)",
               "UPDATE journal SET entries = x''", "DELETE FROM journal WHERE position = 0",
               "DELETE FROM journal WHERE position = 1",
               "UPDATE journal_log SET records = substr(records, 1, 6) WHERE number > 1"));
  const Error error = error_from([&] { return open()->read_journal(lease.task, 0); });
  CHECK(error.code() == Errc::corrupt);
  CHECK_THAT(error.what(), contains(path));
}

FILE_TEST("a path that cannot be a store's says why") {
  const auto message = [](const fs::path& where) -> std::string {
    return error_from([&] { return Connection::open(sqlite(where)); }).what();
  };
  CHECK_THAT(message(folder.path()), contains("it is a folder"));
  CHECK_THAT(message(folder / "missing/tasks.db"), contains("its folder does not exist"));
  CHECK_THAT(message(""), contains("is empty"));
  CHECK(fs::is_empty(folder.path()));
  REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  CHECK_THAT(message(path), contains("not a regular file"));
}

FILE_TEST("processes that create a store at once make each task once") {
  std::list<Process> processes;
  for (int i = 0; i < 8; ++i) processes.emplace_back(user("contend", std::to_string(i)));
  Ids made;
  for (Process& process : processes) {
    const Outcome outcome = process.wait();
    CAPTURE(outcome.err);
    CHECK(outcome.status == 0);
    for (const auto& id : lines_of(outcome.out)) made.push_back(id);
  }
  Ids stored;
  for (const auto& task : open()->list({})) stored.push_back(task.id);
  CHECK(stored.size() == 90);
  CHECK(sorted(made) == sorted(stored));
}

FILE_TEST("clients get through while a worker writes without a rest") {
  Process worker{user("work")};
  await_output(worker);
  std::list<Process> clients;
  for (int i = 0; i < 3; ++i) clients.emplace_back(user("contend", std::to_string(i)));
  for (Process& client : clients) CHECK(client.wait().status == 0);
  CHECK(open()->list({}).size() == 41);
  CHECK(worker.kill().status == 128 + SIGKILL);
}

FILE_TEST("a killed worker is replaced at once, and no commit is lost or torn") {
  for (int round = 0; round < 5; ++round) {
    CAPTURE(round);
    const auto store = open();
    Process worker{user("work")};
    await_output(worker);
    std::this_thread::sleep_for(3ms * round);
    REQUIRE(::kill(worker.pid(), SIGKILL) == 0);
    store->join(some_worker);

    const Claim claim = store->poll(start_of_test, 1).claims.at(0);
    const auto acknowledged = std::stoull(lines_of(worker.wait().out).back());
    CHECK((claim.entries == acknowledged || claim.entries == acknowledged + 2));
    CHECK(store->find("busy").value_or(TaskRecord{}).crashes == 0);
  }
  CHECK(sql("PRAGMA integrity_check") == "ok");
}

FILE_TEST("a store has one worker, by whatever name it is opened") {
  const auto first = open();
  first->join(some_worker);
  const fs::path real = std::exchange(path, folder / "link.db");
  fs::create_symlink(real, path);
  CHECK(error_from([&] { open()->join(some_worker); }).code() == Errc::store_in_use);

  // That connection has closed, which must cost the first none of its locks, nor SQLite its own.
  CHECK_THAT(run(user("join")).err,
             contains("in use: ") && contains("process " + std::to_string(getpid())));
  CHECK(fs::exists(real.native() + "-wal"));
  first->leave();
  CHECK(run(user("join")).status == 0);
}

FILE_TEST("a worker's child does not keep its lock") {
  const fs::path fifo = folder / "fifo";
  REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
  const File keeps_child_alive{fifo, O_RDWR};
  Process worker{user("fork", fifo)};
  await_output(worker);
  worker.kill();
  CHECK(run(user("join")).status == 0);
}

FILE_TEST("a full disk makes a store unavailable, and loses nothing") {
  const auto on_small_disk = [&](const std::string& script) {
    return run({"unshare", "--map-root-user", "--mount", "sh", "-c",
                R"(mount -t tmpfs -o size=1m none "$1" && cd "$1" && )" + script, user("")[0],
                folder.path()});
  };
  SKIP_UNLESS(on_small_disk("true").status == 0, "this user cannot mount a file system");
  const Outcome outcome =
      on_small_disk(R"(head -c 400000 /dev/zero >ballast && "$0" fill tasks.db ballast)");
  CHECK(outcome.out == "unavailable: cannot use store " + path.native() +
                           ": database or disk is full\nall kept\nwent on\n");
}

/// Counts how often SQLite syncs the logs that are opened while this exists.
class LogSyncs {
 public:
  LogSyncs() {
    vfs_.zName = "counting";
    vfs_.xOpen = [](sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* opened) {
      const int status = real_vfs->xOpen(real_vfs, name, file, flags, opened);
      if (status != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return status;
      real_methods = file->pMethods;
      methods = *real_methods;
      methods.xSync = [](sqlite3_file* log, int how) {
        ++count;
        return std::exchange(fail_next, false) ? SQLITE_IOERR_FSYNC : real_methods->xSync(log, how);
      };
      file->pMethods = &methods;
      return status;
    };
    sqlite3_vfs_register(&vfs_, 1);
  }
  ~LogSyncs() { sqlite3_vfs_unregister(&vfs_); }

  static inline int count = 0;
  static inline bool fail_next = false;

 private:
  static inline sqlite3_vfs* const real_vfs = sqlite3_vfs_find(nullptr);
  static inline const sqlite3_io_methods* real_methods = nullptr;
  static inline sqlite3_io_methods methods{};
  sqlite3_vfs vfs_ = *real_vfs;
};

FILE_TEST("what is acknowledged is synced, even if it changed nothing") {
  const LogSyncs counting;
  const auto worker = open();
  worker->join(some_worker);
  const auto client = open();
  const auto syncs_in = [](const auto& operation) {
    LogSyncs::count = 0;
    operation();
    return LogSyncs::count;
  };
  CHECK(syncs_in([&] { worker->commit(submitting("a", false)); }) == 0);
  CHECK(syncs_in([&] { client->commit(submitting("a")); }) == 1);
  CHECK(syncs_in([&] { worker->poll(start_of_test, 1); }) == 0);
  CHECK(syncs_in([&] { worker->commit(submitting("b")); }) == 1);

  const Batch signal{start_of_test, {Signal{"a", "s", "1"}}};
  LogSyncs::fail_next = true;
  CHECK(error_from([&] { client->commit(signal); }).code() == Errc::unavailable);
  const TaskKey task = client->commit(signal).replies.at(0).task;
  CHECK(worker->read_inbox(task, 0).messages.size() == 1);
}

FILE_TEST("the largest payload is kept, and the log does not stay as large") {
  const auto store = open();
  store->join(some_worker);
  Batch batch = submitting("large", false);
  std::string& input = std::get<Submission>(batch.requests[0]).input;
  input.assign(max_payload_bytes, '1').back() = '2';
  store->commit(batch);
  CHECK(fs::file_size(path.native() + "-wal") < 1 << 20);

  store->commit(submitting("small"));
  const Poll poll = store->poll(start_of_test, 2);
  REQUIRE(poll.claims.size() == 1);
  CHECK((poll.claims[0].input == input && poll.next_at == start_of_test));
}

FILE_TEST("a batch with a gap in a journal is refused whole") {
  const auto store = open();
  store->join(some_worker);
  store->commit(submitting("a"));
  Batch batch = submitting("b");
  batch.writes.push_back({.lease = store->poll(start_of_test, 1).claims.at(0).lease,
                          .entries = {{1, EntryKind::step, 1, start_of_test}}});
  CHECK(error_from([&] { store->commit(batch); }).code() == Errc::invalid_argument);
  CHECK_FALSE(store->find("b"));
}

FILE_TEST("pruning leaves no row behind") {
  const auto store = open();
  store->join(some_worker);
  Batch batch = submitting("a");
  for (int i = 0; i < 1500; ++i)
    batch.requests.emplace_back(Signal{"a", "s", "1", std::to_string(i)});
  store->commit(batch);
  const auto claim = [&] { return store->poll(start_of_test, 1).claims.at(0).lease; };
  store->commit({start_of_test, {}, {{.lease = claim(), .then = Continuation{"2", 1}}}});
  TaskWrite write{.lease = claim(), .published = {{"p", "1"}}, .then = Conclusion{}};
  for (std::size_t i = 0; i < 1500; ++i) {
    write.entries.push_back({i, EntryKind::log, 1, start_of_test, "", std::string(i, '1')});
  }
  write.entries.push_back({1500, EntryKind::log, 1, start_of_test, "", "1"});
  store->commit({start_of_test, {}, {write}});

  CHECK(store->prune(TimePoint::max(), {}) == 1);
  std::string occupied;
  for (const auto& table :
       lines_of(sql("SELECT name || char(10) FROM sqlite_schema WHERE type = 'table'"
                    " ORDER BY name"))) {
    if (sql("SELECT count(*) FROM " + table) != "0") occupied += table + " ";
  }
  CHECK(occupied == "builds definitions journal_log sqlite_sequence worker ");
  CHECK(sql("SELECT sum(length(records)) FROM journal_log") == "0");
}

TEST_CASE("a store in memory outlasts its connections, and fences a worker that never left",
          "[sqlite]") {
  const Store store = memory_store();
  Connection::open(store)->commit(submitting("a"));
  CHECK_FALSE(Connection::open(memory_store())->find("a"));
  const auto old = Connection::open(store);
  old->join(some_worker);
  const Lease lease = old->poll(start_of_test, 1).claims.at(0).lease;

  const auto next = Connection::open(store);
  next->join(some_worker);
  const Poll stale = old->poll(start_of_test, 1);
  CHECK((stale.claims.empty() && stale.lost == std::vector{lease}));
  const Lease taken = next->poll(start_of_test, 1).claims.at(0).lease;
  old->leave();
  CHECK(next->commit({start_of_test, {}, {{lease}, {taken}}}).lost == std::vector{lease});
}

}  // namespace
}  // namespace perdure::test
