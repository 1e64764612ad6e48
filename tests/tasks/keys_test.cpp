// Signed snapshots in a store.

#include <sqlite3.h>

#include "tests/support/process.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {
namespace {

const std::string first_secret(32, 'a');
const std::string second_secret(32, 'b');

/// A store in which the tasks "a" and "b" wait, each with a snapshot.
class SealedStore {
 public:
  explicit SealedStore(const SnapshotKeys& keys) {
    Runtime runtime{{.store = sqlite(path()), .snapshots = {.required = true, .keys = keys}}};
    runtime.define("greet", greet);
    runtime.start();
    for (const char* id : {"a", "b"}) {
      REQUIRE(runtime.submit("greet", id).wait_published<bool>("waiting", 1min));
    }
  }

  [[nodiscard]] std::string path() const { return folder_ / "db"; }

  /// Finishes "a", and returns why its snapshot was not used, or "" if it was.
  [[nodiscard]] std::string finish(const SnapshotKeys& keys) const {
    Notes reasons;
    const auto note_route = [&](const RuntimeEvent& event) {
      if (event.task_id == "a" && (event.kind == Kind::recovered_from_journal ||
                                   event.kind == Kind::recovered_from_snapshot)) {
        reasons.add(event.detail);
      }
    };
    Runtime runtime{{.store = sqlite(path()), .snapshots = {.keys = keys}, .on_event = note_route}};
    runtime.define("greet", greet);
    runtime.start();
    runtime.signal("a", "go");
    CHECK(runtime.handle<std::string>("a").get() == "hello");
    return reasons.all().at(0);
  }

  void change(const std::string& sql) const {
    sqlite3* file = nullptr;
    sqlite3_open(path().c_str(), &file);
    CHECK(sqlite3_exec(file, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
    CHECK(sqlite3_changes(file) > 0);
    sqlite3_close(file);
  }

 private:
  static std::string greet(Context& ctx) {
    std::string greeting = ctx.step("word", [] { return std::string{"hello"}; });
    const auto go = ctx.start_receive("go");
    ctx.checkpoint();
    ctx.publish("waiting", true);
    go.get();
    return greeting;
  }

  TempDir folder_;
};

TEST_CASE("a task resumes from a snapshot that an accepted key signed", "[tasks][keys]") {
  const SnapshotKeys first{first_secret};
  CHECK(SealedStore{first}.finish(first) == "");
  CHECK(SealedStore{first}.finish(SnapshotKeys{second_secret, {first_secret}}) == "");
}

TEST_CASE("an unsigned snapshot or an unknown key gives way to the journal", "[tasks][keys]") {
  const SnapshotKeys first{first_secret};
  const SealedStore unsigned_store{first};
  unsigned_store.change("UPDATE snapshots SET image = substr(image, 25, length(image) - 64)");
  CHECK_THAT(unsigned_store.finish(first), contains("it is not signed"));
  CHECK_THAT(SealedStore{SnapshotKeys{second_secret}}.finish(first), contains("unknown key"));
}

TEST_CASE("a task's signature covers its progress, its identity and its position",
          "[tasks][keys]") {
  const std::string of_b = " FROM snapshots WHERE task = (SELECT key FROM tasks WHERE id = 'b'))";
  const std::string sql = GENERATE_COPY(values<std::string>({
      "UPDATE snapshots SET progress = (SELECT progress" + of_b,
      "UPDATE snapshots SET image = (SELECT image" + of_b,
      "UPDATE snapshots SET (progress, image) = (SELECT progress, image" + of_b,
      "UPDATE snapshots SET position = position - 1",
      "UPDATE tasks SET id = 'c' WHERE id = 'a'; UPDATE tasks SET id = 'a' WHERE id = 'b'",
      "UPDATE tasks SET cookie = 7 WHERE id = 'a'",
  }));
  CAPTURE(sql);
  const SnapshotKeys keys{first_secret};
  const SealedStore store{keys};
  store.change(sql);
  CHECK_THAT(store.finish(keys), contains("was signed for another task or position"));
}

TEST_CASE("a task's signed snapshot is shown, but does not pass as a file", "[tasks][keys]") {
  SKIP_UNLESS(std::filesystem::exists(cli()), "the command is not built");
  const SnapshotKeys keys{first_secret};
  const SealedStore store{keys};
  const std::string file = store.path() + ".snap";
  CHECK_THAT(run({cli(), "tasks", "show", "a", "--store", store.path()}).out,
             contains("greet at "));
  run({cli(), "tasks", "export", "a", "--snapshot", "-o", file, "--store", store.path()});
  CHECK_THAT(run({cli(), "inspect", file}).out, contains("hello"));
  CHECK_THAT(error_from([&] { return Snapshot::load(file, keys); }).what(),
             contains("was signed for a task in a store"));
}

}  // namespace
}  // namespace perdure::test
