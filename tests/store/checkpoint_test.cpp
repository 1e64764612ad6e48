// A checkpoint must never overlap a commit that starts the log over, whoever makes either.

#include <functional>
#include <utility>

#include "tests/store/store_file.hpp"

namespace perdure::test {
namespace {

/// Interrupts the next checkpoint of a database that is opened while this exists.
class CheckpointHook {
 public:
  CheckpointHook() {
    vfs_.zName = "interrupting";
    vfs_.xOpen = [](sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* opened) {
      const int status = real_vfs->xOpen(real_vfs, name, file, flags, opened);
      if (status != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return status;
      real_methods = file->pMethods;
      methods = *real_methods;
      // A checkpoint calls this between reading the index's header and acting on it, if another
      // connection has committed since this one last read.
      methods.xUnfetch = [](sqlite3_file* database, sqlite3_int64 offset, void* page) {
        if (before_copying) std::exchange(before_copying, nullptr)();
        return real_methods->xUnfetch(database, offset, page);
      };
      methods.xWrite = [](sqlite3_file* database, const void* data, int size, sqlite3_int64 at) {
        if (while_copying) std::exchange(while_copying, nullptr)();
        return real_methods->xWrite(database, data, size, at);
      };
      file->pMethods = &methods;
      return status;
    };
    sqlite3_vfs_register(&vfs_, 1);
  }
  ~CheckpointHook() {
    sqlite3_vfs_unregister(&vfs_);
    before_copying = while_copying = nullptr;
  }

  static inline std::function<void()> before_copying;
  static inline std::function<void()> while_copying;

 private:
  static inline sqlite3_vfs* const real_vfs = sqlite3_vfs_find(nullptr);
  static inline const sqlite3_io_methods* real_methods = nullptr;
  static inline sqlite3_io_methods methods{};
  sqlite3_vfs vfs_ = *real_vfs;
};

FILE_TEST("no commit is lost to another program's checkpoint that begins just before it") {
  {
    const auto store = open();
    const CheckpointHook hook;
    PlainSqlite other{path};
    other.run("PRAGMA user_version");
    store->commit(submitting_input("long", std::string(400'000, '1')));
    // All of the log is now copied, so the next commit may start it over.
    sql("PRAGMA wal_checkpoint");

    CheckpointHook::before_copying = [&] { store->commit(submitting("during")); };
    REQUIRE(sqlite3_wal_checkpoint(other.handle(), "main") == SQLITE_OK);
    REQUIRE_FALSE(CheckpointHook::before_copying);
    store->commit(submitting("after"));
    store->commit(submitting_input("longer", std::string(800'000, '1')));
  }
  CHECK(sql("PRAGMA integrity_check") == "ok");
  CHECK(ids_in(*open()) == Ids{"long", "during", "after", "longer"});
}

FILE_TEST("no other program can write during a checkpoint of perdure's") {
  const CheckpointHook hook;
  auto store = open();
  store->commit(submitting("a"));
  int status = SQLITE_OK;
  CheckpointHook::while_copying = [&] {
    status = sqlite3_exec(PlainSqlite{path}.handle(), "BEGIN IMMEDIATE", nullptr, nullptr, nullptr);
  };
  SECTION("after a commit") { store->commit(submitting_input("b", std::string(3'000'000, '1'))); }
  SECTION("after a prune") { store->prune(start_of_test, {}); }
  SECTION("at the close") { store.reset(); }
  CHECK(status == SQLITE_BUSY);
}

FILE_TEST("the log starts over after a checkpoint, and does not grow for ever") {
  const auto store = open();
  for (int i = 0; i < 100; ++i) {
    store->commit(submitting_input(std::to_string(i), std::string(100'000, '1')));
  }
  CHECK(fs::file_size(path.native() + "-wal") < 3'000'000);
}

FILE_TEST("another program's checkpoints, backups and vacuums do not disturb a worker") {
  Process worker{user("work")};
  await_output(worker);
  const auto client = open();
  PlainSqlite other{path};
  sqlite3_busy_timeout(other.handle(), 60'000);
  for (int i = 0; i < 10; ++i) {
    client->commit(submitting(std::to_string(i), false));
    other.run("PRAGMA wal_checkpoint; VACUUM INTO '" + (folder / std::to_string(i)).native() + "'");
  }
  const Outcome outcome = worker.kill();
  CHECK(outcome.err == "");
  CHECK(client->find("busy").value_or(TaskRecord{}).entries >=
        std::stoull(lines_of(outcome.out).back()));
  CHECK(other.run("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)") == "0");
  CHECK(ids_in(*client).size() == 11);
  CHECK(other.run("PRAGMA integrity_check") == "ok");
}

}  // namespace
}  // namespace perdure::test
