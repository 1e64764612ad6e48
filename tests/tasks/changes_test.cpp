// Code that changes under its tasks, and the tools that find out beforehand.

#include <sqlite3.h>

#include <fstream>

#include "runtime/store/history.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {

namespace {

enum class Version {
  first,
  patched,
  retired,
  renamed,
  added,
  shorter,
  retyped,
  logs,
  other_result
};

/// Each has a type of its own, as another build's would, so none resumes another's snapshot.
template <Version version>
void define_order(Runtime& runtime) {
  runtime.define("order", [](Context& ctx) {
    using enum Version;
    if (version == logs) ctx.log("new line");
    std::string done;
    if constexpr (version == retyped) {
      done = std::to_string(ctx.step("charge", [] { return 1; }));
    } else {
      done =
          ctx.step(version == renamed ? "bill" : "charge", [] { return std::string{"charged"}; });
    }
    if (version == retired) ctx.retire_patch("check");
    if (version == added || version == retired || (version == patched && ctx.patched("check"))) {
      done += ctx.step("check", [] { return ", checked"; });
    }
    if (version == shorter) return done;
    ctx.publish("waiting", true);
    ctx.receive("go");
    return version == other_result ? "" : done;
  });
}

template <Version version>
void leave_waiting(const Store& store, const std::string& id) {
  Runtime runtime{{.store = store}};
  define_order<version>(runtime);
  runtime.start();
  REQUIRE(runtime.submit("order", id).wait_published<bool>("waiting", 1min));
}

template <Version version>
std::string finish(const Store& store, const std::string& id) {
  Runtime runtime{{.store = store}};
  define_order<version>(runtime);
  runtime.start();
  runtime.signal(id, "go");
  return runtime.handle<std::string>(id).get();
}

template <Version version>
std::string check_against(const Store& store) {
  Runtime runtime{{.store = store}};
  define_order<version>(runtime);
  const std::vector<ReplayResult> failures = runtime.check_unfinished();
  return failures.empty() ? "" : failures.front().task_id + ": " + failures.front().divergence;
}

}  // namespace

TEST_CASE("one call checks a build against every unfinished history", "[tasks]") {
  using enum Version;
  const TempDir folder;
  const Store store = sqlite(folder / "db");
  leave_waiting<first>(store, "o");
  CHECK(check_against<first>(store).empty());
  CHECK(check_against<patched>(store).empty());
  CHECK(check_against<logs>(store).empty());
  CHECK(check_against<renamed>(store) ==
        "o: entry 0 of the journal is step `charge` (sequence 1), but the code asks for step "
        "`bill` (sequence 1)");
  CHECK_THAT(check_against<added>(store),
             contains("is receive `go` (sequence 2), but the code asks for step `check`"));
  CHECK_THAT(check_against<shorter>(store),
             contains("is receive `go` (sequence 2), but the code returns"));
  CHECK_THAT(check_against<retyped>(store),
             contains(R"(has "charged" for step `charge`, but the code cannot read that)"));
  CHECK(Runtime{{.store = store}}.check_unfinished().at(0).divergence ==
        "this runtime does not define `order`");
}

TEST_CASE("a patch leaves old tasks on the old path, and can be retired", "[tasks]") {
  using enum Version;
  const TempDir folder;
  const Store store = sqlite(folder / "db");
  leave_waiting<first>(store, "old");
  leave_waiting<patched>(store, "new");
  CHECK(finish<patched>(store, "old") == "charged");
  CHECK_THAT(check_against<first>(store), contains("is patch `check`"));
  CHECK(finish<retired>(store, "new") == "charged, checked");

  // Each of these is met in a rolling deploy.
  leave_waiting<retired>(store, "newer");
  CHECK(check_against<added>(store).empty());
  CHECK(finish<patched>(store, "newer") == "charged, checked");
  leave_waiting<first>(store, "older");
  CHECK_THAT(check_against<retired>(store), contains("did not take patch `check`"));
}

TEST_CASE("a recorded number that new code would narrow is a divergence", "[tasks]") {
  const TempDir folder;
  const auto define = [](Runtime& runtime, auto amount) {
    runtime.define("t", [amount](Context& ctx) {
      ctx.publish("amount", ctx.step("price", [amount] { return amount; }));
      ctx.receive("go");
    });
  };
  Runtime old_build{{.store = sqlite(folder / "db")}};
  define(old_build, -19.99);
  old_build.start();
  REQUIRE(old_build.submit("t", "t").wait_published<double>("amount", 1min));
  Runtime new_build{{.store = sqlite(folder / "db")}};
  define(new_build, 20U);
  CHECK_THAT(new_build.check_unfinished().at(0).divergence,
             contains("-19.99 does not fit its type"));
}

TEST_CASE("a task that diverges is parked unchanged, and the old code revives it", "[tasks]") {
  using enum Version;
  const TempDir folder;
  const Store store = sqlite(folder / "db");
  leave_waiting<first>(store, "o");
  const auto before = journal_of(*detail::Connection::open(store), "o");
  const Error error = error_from([&] { finish<added>(store, "o"); });
  CHECK(error.code() == Errc::diverged);
  CHECK_THAT(error.what(), contains("receive `go`") && contains("step `check`"));
  CHECK(journal_of(*detail::Connection::open(store), "o") == before);
  CHECK(finish<first>(store, "o") == "charged");
}

TEST_CASE("a damaged snapshot gives way to the journal, and the hook is told why", "[tasks]") {
  const TempDir folder;
  leave_waiting<Version::first>(sqlite(folder / "db"), "o");
  const std::string column = GENERATE("image", "progress");
  sqlite3* file = nullptr;
  sqlite3_open((folder / "db").c_str(), &file);
  const std::string cut = "UPDATE snapshots SET " + column + " = substr(" + column + ", 1, 20)";
  CHECK(sqlite3_exec(file, cut.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  CHECK(sqlite3_changes(file) == 1);
  sqlite3_close(file);

  Notes reasons;
  Runtime runtime{
      {.store = sqlite(folder / "db"), .on_event = reasons.hook(Kind::recovered_from_journal)}};
  define_order<Version::first>(runtime);
  runtime.start();
  runtime.signal("o", "go");
  CHECK(runtime.handle<std::string>("o").get() == "charged");
  REQUIRE(reasons.all().size() == 1);
  CHECK(reasons.all().front() != "the task has no snapshot");
}

TEST_CASE("an exported history replays with no store, and its result is compared", "[tasks]") {
  using enum Version;
  const TempDir folder;
  const Store store = sqlite(folder / "db");
  leave_waiting<first>(store, "o");
  finish<first>(store, "o");
  const auto connection = detail::Connection::open(store);
  {
    std::ofstream file{folder / "history"};
    detail::write_history(file, *connection, *connection->find("o"));
  }
  Runtime same{{}};
  define_order<first>(same);
  CHECK(same.replay(folder / "history").ok());
  Runtime changed{{}};
  define_order<other_result>(changed);
  CHECK(changed.replay(folder / "history").divergence ==
        R"(the task succeeded with "charged", but now it has succeeded with "")");
}

TEST_CASE("the crash sweep recovers at every position by both routes", "[tasks]") {
  const SweepReport report = crash_sweep([](TestRuntime& runtime) {
    runtime.define("child", [](Context& ctx, int n) {
      if (n > 0) ctx.continue_as_new(n - 1);
      return ctx.step("name", [] { return short_key(); });
    });
    runtime.define("t", [](Context& ctx) {
      Texts seen{ctx.uuid(), std::to_string(ctx.now().time_since_epoch().count())};
      const auto flaky = ctx.start_step(
          "flaky", [&] { return step_attempt() < 2 ? throw std::runtime_error{"down"} : seen[0]; });
      const auto child = ctx.spawn<std::string>("child", 1);
      ctx.log("started");
      ctx.wait_all(flaky, child);
      seen.insert(seen.end(), {flaky.get(), child.get(), ctx.patched("p") ? "new" : "old"});
      ctx.publish("seen", seen.size());
      try {
        while (true) seen.push_back(ctx.receive_for<std::string>("word", 1h).value_or("none"));
      } catch (const Cancelled&) {
        seen.push_back(ctx.step("undo", [] { return "undone"; }));
      }
      return seen;
    });
    const auto task = runtime.submit<Texts>("t", "t");
    runtime.advance(90min);
    runtime.signal("t", "word", "hello");
    runtime.advance(1min);
    runtime.cancel("t");
    const Texts seen = task.get();
    CHECK(Texts(seen.begin() + 3, seen.end()) == Texts{"t/4/1", "new", "none", "hello", "undone"});
  });
  CHECK(report.differences == Texts{});
  CHECK(report.positions > 20);
  CHECK(report.recoveries_from_snapshot >= report.positions - 3);
  CHECK(report.recoveries_from_journal >= report.positions);
}

TEST_CASE("a sweep tries both routes for a task that yields and asks for snapshots", "[tasks]") {
  const SweepReport report = crash_sweep([](TestRuntime& runtime) {
    runtime.define("t", [](Context& ctx) {
      int sum = 0;
      for (int i = 1; i <= 5; ++i) {
        ctx.checkpoint();
        ctx.yield();
        sum += i;
        ctx.yield();
        sum += ctx.step("ten", [] { return 10; });
      }
      return sum;
    });
    CHECK(runtime.submit<int>("t", "t").get() == 65);
  });
  CHECK(report.differences == Texts{});
  CHECK(report.positions == 11);
  CHECK(report.recoveries_from_snapshot == 11);
  CHECK(report.recoveries_from_journal == 11);
}

TEST_CASE("a task recovers past an outcome that it had not taken yet", "[tasks]") {
  const SweepReport report = crash_sweep([](TestRuntime& runtime) {
    runtime.define("child", [](Context& ctx) { ctx.sleep_for(1h); });
    runtime.define("t", [](Context& ctx) {
      const auto first = ctx.spawn("child");
      const auto second = ctx.spawn("child");
      first.get();
      ctx.log("between");
      const std::string id = ctx.uuid();
      ctx.checkpoint();
      const bool is_new = ctx.patched("p");
      second.get();
      return is_new ? id : "";
    });
    const auto task = runtime.submit<std::string>("t", "t");
    runtime.advance(1min);
    // So that both results reach its journal together.
    runtime.pause("t");
    runtime.advance(2h);
    runtime.resume("t");
    CHECK(task.get().size() == 36);
  });
  CHECK(report.differences == Texts{});
}

TEST_CASE("the crash sweep reports code that a crash would change", "[tasks]") {
  static int runs = 0;
  const SweepReport report = crash_sweep([](TestRuntime& runtime) {
    runs = 0;
    runtime.mock("count", [calls = 0]() mutable { return ++calls; });
    runtime.define("t", [](Context& ctx) {
      const int run = ++runs;
      return 10 * run + ctx.step("count", [] { return 0; });
    });
    runtime.submit<int>("t", "t").get();
  });
  std::string all;
  for (const std::string& difference : report.differences) all += difference + '\n';
  CHECK_THAT(all, contains("recovery from snapshots, task `t` has step_succeeded `count` (sequence "
                           "1) 2 in the place of"));
  CHECK_THAT(all, contains("before the end of a run, and recovery from journals, task `t` has "
                           "succeeded in run 1 21"));
}

}  // namespace perdure::test
