// The key that a worker derives from its executable when it is given none.

#include <sqlite3.h>

#include "tests/support/process.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {
namespace {

/// A store, and workers for it that are each a newly executed process.
struct DefaultKeyStore {
  void begin(const std::string& program, const Texts& key = {}) const {
    Texts command{program, store, "begin"};
    command.insert(command.end(), key.begin(), key.end());
    const Outcome outcome = run(command);
    REQUIRE(outcome.status == 0);
    // One at the checkpoint, and one after `main`.
    REQUIRE(outcome.out == "snapshot_taken \nsnapshot_taken \n");
  }

  /// Returns the event that says how the task was recovered.
  [[nodiscard]] std::string finish(const Texts& key = {}) const {
    Texts command{STATIC_WORKER, store, "finish"};
    command.insert(command.end(), key.begin(), key.end());
    const Outcome outcome = run(command);
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, contains("result hello, world\n"));
    return lines_of(outcome.out).at(0);
  }

  void change_snapshot(const std::string& image) const {
    sqlite3* file = nullptr;
    sqlite3_open(store.c_str(), &file);
    const std::string sql = "UPDATE snapshots SET image = " + image;
    CHECK(sqlite3_exec(file, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
    CHECK(sqlite3_changes(file) == 1);
    sqlite3_close(file);
  }

  TempDir folder;
  std::string store = folder / "db";
  std::string copy = folder / "copy";
  const std::string resumed = "recovered_from_snapshot ";
  const std::string refused = "recovered_from_journal cannot load snapshot: ";
  const std::string secret = std::string(32, 's');
};

TEST_CASE_METHOD(DefaultKeyStore, "a default worker resumes its executable's snapshot", "[keys]") {
  SECTION("from the same file") { begin(STATIC_WORKER); }
  SECTION("from a stripped copy") {
    REQUIRE(run({"strip", "-o", copy, STATIC_WORKER}).status == 0);
    begin(copy);
  }
  SECTION("from a copy that was replaced before it read anything") {
    std::filesystem::copy_file(STATIC_WORKER, copy);
    const std::string script =
        R"(exec 3<"$0" && rm "$0" && echo other >"$0" && exec /proc/self/fd/3 "$1" begin)";
    REQUIRE(run({"sh", "-c", script, copy, store}).status == 0);
  }
  CHECK(finish() == resumed);
}

TEST_CASE_METHOD(DefaultKeyStore, "a default worker resumes no snapshot that was planted",
                 "[keys]") {
  SECTION("an unsigned one") {
    begin(STATIC_WORKER);
    // Without its first 24 bytes and its last 40, it is a sound snapshot that is not signed.
    change_snapshot("substr(image, 25, length(image) - 64)");
    CHECK_THAT(finish(), contains(refused + "it is not signed"));
  }
  SECTION("one that another key signed") {
    begin(STATIC_WORKER, {secret});
    CHECK_THAT(finish(), contains(refused + "it is signed with the unknown key"));
  }
  SECTION("one that only names the right key") {
    begin(STATIC_WORKER);
    change_snapshot("CAST(substr(image, 1, length(image) - 32) || zeroblob(32) AS BLOB)");
    CHECK_THAT(finish(), contains(refused + "it is not what key"));
  }
  SECTION("one from a program with the same build id, and one other byte") {
    std::string program = read_file(STATIC_WORKER);
    program.at(program.find("the task never came to wait")) = 'T';
    write_file(copy, program);
    std::filesystem::permissions(copy, std::filesystem::perms::owner_all);
    begin(copy);
    CHECK_THAT(finish(), contains(refused + "it is signed with the unknown key"));
  }
}

TEST_CASE_METHOD(DefaultKeyStore, "a worker with keys does not accept its executable's", "[keys]") {
  begin(STATIC_WORKER);
  CHECK_THAT(finish({secret}), contains(refused + "it is signed with the unknown key"));
}

TEST_CASE_METHOD(DefaultKeyStore, "the command shows a default worker's snapshot", "[keys]") {
  SKIP_UNLESS(std::filesystem::exists(cli()), "the command is not built");
  begin(STATIC_WORKER);
  CHECK_THAT(run({cli(), "tasks", "show", "t", "--store", store}).out, contains("greet at "));
  const std::string file = folder / "t.snap";
  run({cli(), "tasks", "export", "t", "--snapshot", "-o", file, "--store", store});
  CHECK_THAT(run({cli(), "inspect", file}).out, contains("hello"));
}

}  // namespace
}  // namespace perdure::test
