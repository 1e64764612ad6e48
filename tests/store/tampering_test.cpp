// What other code may do to a store's files while they are open.

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <utility>

#include "tests/store/store_file.hpp"

namespace perdure::test {
namespace {

/// Every kind of call must fail, and name the file and its fate.
void check_fails(Connection& worker, const std::string& cause) {
  for (const Error& error : {error_from([&] { worker.commit(submitting("late")); }),
                             error_from([&] { worker.poll(start_of_test, 1); }),
                             error_from([&] { return worker.find("a"); })}) {
    CHECK(error.code() == Errc::io);
    CHECK_THAT(error.what(), contains(cause));
  }
}

FILE_TEST("a file that is deleted or replaced fails every call, and its commits are saved") {
  const std::string name = GENERATE("tasks.db", "tasks.db-wal", "tasks.db-shm");
  const bool is_replaced = GENERATE(false, true);
  CAPTURE(name, is_replaced);
  auto worker = open();
  worker->join(some_worker);
  worker->commit(submitting("a"));
  const fs::path file = folder / name;
  fs::rename(file, folder / "moved");
  if (is_replaced) fs::copy_file(folder / "moved", file);
  if (file != path) fs::remove(folder / "moved");

  // The worker has not noticed yet.
  CHECK_THAT(run(user("contend")).err, contains(name) && contains("do not belong together"));
  check_fails(*worker, name + (exists(file) ? " was replaced" : " was deleted or moved"));
  worker.reset();
  if (file == path) path = folder / "moved";
  CHECK(ids_in(*open()) == Ids{"a"});
}

FILE_TEST("a backup that is moved over a store in use is not mixed with it") {
  auto worker = open();
  worker->join(some_worker);
  worker->commit(submitting("a"));
  sql("VACUUM INTO '" + (folder / "backup").native() + "'");
  worker->commit(submitting("b"));
  fs::rename(folder / "backup", path);
  SECTION("and then used") { check_fails(*worker, "tasks.db was replaced"); }
  SECTION("and only closed") {}
  worker.reset();
  CHECK(ids_in(*open()) == Ids{"a"});
  CHECK(sql("PRAGMA integrity_check") == "ok");
}

FILE_TEST("a symbolic link that no longer leads to the store fails every call") {
  const fs::path link = folder / "link.db";
  open().reset();
  fs::create_symlink(path, link);
  const auto worker = Connection::open(sqlite(link));
  worker->join(some_worker);
  worker->commit(submitting("a"));
  write_file(folder / "other", "");
  fs::rename(folder / "other", link);
  check_fails(*worker, "link.db was replaced");
}

FILE_TEST("a backup that SQLite restores into a store in use fails every call") {
  const auto worker = open();
  worker->join(some_worker);
  worker->commit(submitting("a"));
  sql("VACUUM INTO '" + (folder / "backup").native() + "'");
  worker->commit(submitting("b"));
  const PlainSqlite backup{folder / "backup"};
  const PlainSqlite target{path};
  sqlite3_backup* const restore =
      sqlite3_backup_init(target.handle(), "main", backup.handle(), "main");
  REQUIRE(sqlite3_backup_step(restore, -1) == SQLITE_DONE);
  sqlite3_backup_finish(restore);
  check_fails(*worker, "an older state was restored");
}

FILE_TEST("a worker that only polls notices that its store is gone") {
  const auto worker = open();
  worker->join(some_worker);
  worker->poll(start_of_test, 1);
  fs::remove(path);
  std::this_thread::sleep_for(2ms);
  CHECK_THAT(error_from([&] { worker->poll(start_of_test, 1); }).what(),
             contains("tasks.db was deleted"));
}

FILE_TEST("closing a store that was deleted leaves alone the one that has its path now") {
  auto earlier = open();
  for (const char* suffix : {"", "-wal", "-shm"}) fs::remove(path.native() + suffix);
  const auto later = open();
  later->commit(submitting("a"));
  earlier.reset();
  later->commit(submitting("b"));
  CHECK(ids_in(*open()) == Ids{"a", "b"});
}

FILE_TEST("a store that is moved while it is open admits nobody under its new name") {
  const auto worker = open();
  worker->join(some_worker);
  const fs::path old_path = std::exchange(path, folder / "moved.db");
  fs::rename(old_path, path);
  CHECK_THAT(run(user("join")).err, contains("do not belong together"));
}

FILE_TEST("a file that is overwritten or cut short fails every call") {
  open()->commit(submitting("a"));
  const std::string backup = read_file(path);
  open()->commit(submitting("b"));
  const auto idle = open();
  const auto worker = open();
  worker->join(some_worker);
  std::string cause;
  SECTION("the store's own") {
    write_file(path, backup);
    // A write is dated no more finely than by the kernel's ticks.
    fs::last_write_time(path, fs::last_write_time(path) + 1s);
    cause = "tasks.db was overwritten";
  }
  SECTION("the log") {
    fs::resize_file(path.native() + "-wal", 0);
    cause = "tasks.db-wal was cut short";
  }
  SECTION("the index") {
    fs::resize_file(path.native() + "-shm", 0);
    cause = "tasks.db-shm was cut short";
  }
  // Before a commit, the files are checked only once in a millisecond.
  std::this_thread::sleep_for(2ms);
  check_fails(*worker, cause);
  CHECK(error_from([&] { idle->commit(submitting("c")); }).code() == Errc::io);
  CHECK_THAT(error_from([&] { return open(); }).what(), contains("overwritten"));
}

FILE_TEST("a change to a file's times or permissions is no fault") {
  const auto store = open();
  store->commit(submitting("a"));
  for (const auto& file : fs::directory_iterator{folder.path()}) {
    fs::last_write_time(file, fs::last_write_time(file) + 1h);
    fs::permissions(file, fs::perms::group_read, fs::perm_options::add);
  }
  CHECK(store->commit(submitting("b")).replies.at(0).changed);
}

FILE_TEST("a store with a hard link is refused") {
  const auto worker = open();
  worker->join(some_worker);
  const fs::path first_name = std::exchange(path, folder / "link.db");
  fs::create_hard_link(first_name, path);
  CHECK_THAT(run(user("join")).err, contains(path) && contains("2 hard links"));
  CHECK_FALSE(fs::exists(path.native() + "-wal"));
  CHECK(worker->commit(submitting("a")).replies.at(0).changed);
}

FILE_TEST("a process that opens and closes the store's files keeps its locks") {
  Process worker{user("read")};
  await_output(worker);
  // A connection that took itself for the only one would empty the index, and remove the log.
  for (int i = 0; i < 3; ++i) {
    CHECK(run(user("contend", std::to_string(i))).err == "");
    sql("PRAGMA busy_timeout=60000; PRAGMA user_version");
  }
  CHECK(fs::exists(path.native() + "-wal"));
  CHECK_THAT(run(user("join")).err,
             contains("in use: ") && contains("process " + std::to_string(worker.pid())));
  CHECK(worker.kill().status == 128 + SIGKILL);
  CHECK(sql("PRAGMA integrity_check") == "ok");
}

FILE_TEST("closing a store costs the program's own connection to it none of its locks") {
  const auto descriptors = [] {
    return std::distance(fs::directory_iterator{"/proc/self/fd"}, fs::directory_iterator{});
  };
  open().reset();
  const auto at_first = descriptors();
  {
    PlainSqlite own{path};
    own.run("SELECT count(*) FROM tasks");
    open()->commit(submitting("a"));
    const auto kept = descriptors();
    for (int i = 0; i < 5; ++i) open().reset();
    CHECK(descriptors() == kept);
    CHECK(run(user("contend")).err == "");
    CHECK(fs::exists(path.native() + "-wal"));
    CHECK(own.run("SELECT count(*) FROM tasks") == "21");
  }
  open().reset();
  CHECK(descriptors() == at_first);
}

FILE_TEST("a program whose standard output is closed does not print into its store") {
  CHECK(run(user("mute")).status == 0);
  CHECK(ids_in(*open()).size() == 20);
}

}  // namespace
}  // namespace perdure::test
