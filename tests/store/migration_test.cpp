// Stores of version 1. tests/durability interrupts their migration, and tests/tasks runs their
// tasks.

#include <fcntl.h>
#include <unistd.h>

#include <list>

#include "tests/store/store_file.hpp"

namespace perdure::test {
namespace {

const Batch late_signal{start_of_test, {Signal{"waiting", "approved", "1", "late"}}};

/// All that can be read of each task.
std::string everything_in(Connection& store) {
  std::string text;
  for (const TaskRecord& task : store.list({})) {
    text += task.id + task.name + task.build_id + std::string{to_string(task.status)} +
            store.read_input(task.key) + store.read_result(task.key) +
            store.read_snapshot(task.key).value_or(StoredSnapshot{}).progress;
    for (const Entry& entry : store.read_journal(task.key, 0)) text += entry.name + entry.payload;
    for (const Message& message : store.read_inbox(task.key, 0).messages) text += message.payload;
    for (const auto& [name, value] : store.read_published(task.key, {})) text += name + value;
  }
  for (const QueueRecord& queue : store.queues()) text += queue.name;
  for (const BuildRecord& build : store.builds()) text += build.build_id;
  for (const std::string& name : store.definitions()) text += name;
  return text;
}

FILE_TEST("a store of version 1 is read as it is, and migrated whole by the first write") {
  copy_store_of_version_1();
  SECTION("as its last worker left it") {}
  SECTION("as a backup without a log") { sql("PRAGMA journal_mode=DELETE"); }
  const auto files = contents();
  const auto reader = open();
  const std::string before = everything_in(*reader);
  CHECK_THAT(before, contains("no paper") && contains("fragile"));
  CHECK((contents() == files));

  open()->pause_queue("later", true);
  CHECK(sql("PRAGMA user_version") == "2");
  CHECK(sql("PRAGMA journal_mode") == "wal");
  CHECK(everything_in(*reader) == before);
  CHECK_FALSE(
      reader->commit({start_of_test, {Signal{"waiting", "note", "1", "once"}}}).replies[0].changed);
  // Keys are never used twice.
  CHECK(sql("SELECT seq FROM sqlite_sequence") == "7");
}

FILE_TEST("a migrated store has the tables of a new one") {
  const std::string columns_and_indexes =
      "SELECT s.name || ' ' || c.cid || c.name || c.type || c.\"notnull\" || quote(c.dflt_value)"
      " || c.pk || char(10) FROM sqlite_schema s, pragma_table_info(s.name) c"
      " UNION SELECT name || quote(sql) || char(10) FROM sqlite_schema WHERE type = 'index'"
      " ORDER BY 1";
  copy_store_of_version_1();
  open()->join(some_worker);
  const StoreFile fresh;
  fresh.open().reset();
  CHECK(sql(columns_and_indexes) == fresh.sql(columns_and_indexes));
}

FILE_TEST("a store is not migrated while a process of version 1 has it open, and can be read") {
  copy_store_of_version_1();
  const auto store = open();
  {
    // Such a process holds no other lock until it joins or writes.
    PlainSqlite earlier{path};
    REQUIRE(earlier.run("PRAGMA user_version") == "1");
    for (const Error& error : {error_from([&] { store->join(some_worker); }),
                               error_from([&] { store->commit(late_signal); })}) {
      CHECK(error.code() == Errc::store_in_use);
      CHECK_THAT(error.what(), contains(path) && contains("perdure 0.1") &&
                                   contains("process " + std::to_string(getpid())));
    }
    CHECK(store->find("waiting"));
    earlier.run("UPDATE worker SET joins = joins + 1; INSERT INTO definitions VALUES ('added')");
    CHECK(store->definitions().at(0) == "added");
    CHECK(earlier.run("PRAGMA user_version") == "1");
  }
  CHECK(store->commit(late_signal).replies.at(0).changed);
}

FILE_TEST("a worker of version 1 that has lost its locks still holds up the migration") {
  copy_store_of_version_1();
  const int lock_file =
      ::open((path.native() + "-lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  CHECK(error_from([&] { open()->commit(late_signal); }).code() == Errc::store_in_use);
  close(lock_file);
  CHECK(open()->commit(late_signal).replies.at(0).changed);
}

FILE_TEST("a migrated task that has never run gets past the ids of orphans") {
  copy_store_of_version_1();
  sql("UPDATE tasks SET id = 'new/3' WHERE id = 'done'");
  const auto store = open();
  store->commit(late_signal);
  CHECK(store->find("new")->first_sequence == 4);
}

FILE_TEST("commits that a killed worker of version 1 left in the log are migrated") {
  copy_store_of_version_1();
  sql("INSERT INTO definitions VALUES ('added')", true);
  const auto store = open();
  store->commit(late_signal);
  CHECK(store->definitions().at(0) == "added");
}

FILE_TEST("a worker of version 1 that held no lock during the migration cannot join") {
  copy_store_of_version_1();
  PlainSqlite earlier{path};
  earlier.run("PRAGMA journal_mode=DELETE; PRAGMA user_version");
  open()->commit(late_signal);
  CHECK(sqlite3_exec(earlier.handle(), "UPDATE worker SET joins = joins + 1", nullptr, nullptr,
                     nullptr) == SQLITE_ERROR);
}

FILE_TEST("processes that migrate a store at once all get through") {
  copy_store_of_version_1();
  sql("INSERT INTO definitions VALUES ('job')");
  std::list<Process> processes;
  for (int i = 0; i < 8; ++i) processes.emplace_back(user("contend", std::to_string(i)));
  for (Process& process : processes) CHECK(process.wait().err == "");
  CHECK(ids_in(*open()).size() == 7 + 90);
  CHECK(sql("PRAGMA integrity_check") == "ok");
}

}  // namespace
}  // namespace perdure::test
