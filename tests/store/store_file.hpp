#pragma once

// What the tests of SQLite's files share.

#include <sqlite3.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "tests/store/suite/fixture.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

namespace fs = std::filesystem;

inline const Worker some_worker{"worker", "build", {"job"}};

/// A connection to a database that knows nothing of perdure, as another program's would.
class PlainSqlite {
 public:
  explicit PlainSqlite(const fs::path& path) { sqlite3_open(path.c_str(), &handle_); }
  PlainSqlite(const PlainSqlite&) = delete;
  PlainSqlite& operator=(const PlainSqlite&) = delete;
  ~PlainSqlite() { sqlite3_close(handle_); }

  [[nodiscard]] sqlite3* handle() const { return handle_; }

  /// The first column of each row, end to end.
  std::string run(const std::string& script) {
    std::string values;
    const auto append = [](void* text, int, char** columns, char**) {
      *static_cast<std::string*>(text) += columns[0];
      return 0;
    };
    const int status = sqlite3_exec(handle_, script.c_str(), append, &values, nullptr);
    CAPTURE(script, sqlite3_errmsg(handle_));
    REQUIRE(status == SQLITE_OK);
    return values;
  }

 private:
  sqlite3* handle_ = nullptr;
};

struct StoreFile {
  TempDir folder;
  fs::path path = folder / "tasks.db";

  [[nodiscard]] std::shared_ptr<Connection> open() const { return Connection::open(sqlite(path)); }

  [[nodiscard]] std::vector<std::string> user(const std::string& mode,
                                              const std::string& name = "") const {
    return {build_dir() / "bin/store_user", mode, path, name};
  }

  std::string sql(const std::string& script, bool leave_log = false) const {
    PlainSqlite database{path};
    sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int{leave_log}, nullptr);
    return database.run(script);
  }

  void copy_store_of_version_1() const {
    write_file(path, read_file(source_dir() / "tests/formats/0.1/store.db"));
  }

  /// But for SQLite's index of its log, which any reader rebuilds.
  [[nodiscard]] std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const auto& file : fs::directory_iterator{folder.path()}) {
      const std::string name = file.path().filename();
      files[name] = name.ends_with("-shm") ? "" : read_file(file.path());
    }
    return files;
  }
};

inline void await_output(const Process& process) {
  const auto limit = std::chrono::steady_clock::now() + 60s;
  while (process.output_so_far().empty()) {
    if (std::chrono::steady_clock::now() > limit) FAIL("the process printed nothing");
    std::this_thread::sleep_for(1ms);
  }
}

inline Batch submitting(const std::string& id, bool sync = true) {
  return {.now = start_of_test, .requests = {StoreFixture::job(id)}, .sync = sync};
}

inline Batch submitting_input(const std::string& id, const std::string& input) {
  Batch batch = submitting(id, false);
  std::get<Submission>(batch.requests[0]).input = input;
  return batch;
}

inline Ids ids_in(Connection& store) {
  Ids ids;
  for (const TaskRecord& task : store.list({.limit = 100'000})) ids.push_back(task.id);
  return ids;
}

}  // namespace perdure::test

#define FILE_TEST(name) TEST_CASE_METHOD(StoreFile, name, "[sqlite]")
