// Waits, when the wall clock steps.

#include <perdure/postgres.hpp>

#include <atomic>

#include "tests/support/postgres.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {
namespace {

constexpr TimePoint midnight = std::chrono::sys_days{std::chrono::year{2040} / 1 / 1};
/// A step is noticed within a second. The rest is for a loaded machine.
constexpr Duration patience = 15s;
constexpr std::array kinds_of_wait{"sleep_until", "sleep_for", "receive", "backoff"};

void wait_an_hour(Context& ctx, const std::string& how) {
  if (how == "sleep_until") ctx.sleep_until(midnight + 1h);
  if (how == "sleep_for") ctx.sleep_for(1h);
  if (how == "receive") static_cast<void>(ctx.receive_for<int>("never", 1h));
  if (how == "backoff") {
    ctx.step({.name = "flaky", .retry = {.initial_delay = 1h, .max_delay = 1h}}, [] {
      if (step_attempt() == 1) throw std::runtime_error{"down"};
    });
  }
  if (how == "for ever") ctx.receive("never");
}

/// A worker whose wall clock moves only when the test sets it.
struct SteppedWorker {
  void start() {
    runtime.reset();
    // An idle snapshot would give each task a turn, in which it would notice a step by chance.
    runtime = std::make_unique<Runtime>(RuntimeOptions{.store = store,
                                                       .memory_budget_bytes = budget_bytes,
                                                       .snapshots = {.idle = {}},
                                                       .clock = [this] { return wall.load(); }});
    runtime->provide(ticks);
    runtime->define("wait", wait_an_hour);
    runtime->define("tick", [](Context& ctx) { ctx.step("note", note, ctx.id()); });
    runtime->start();
  }

  /// Returns once the task's last entry is of that kind.
  void await_entry(const std::string& id, detail::EntryKind kind) const {
    const auto connection = detail::Connection::open(store);
    eventually([&] {
      const auto journal = journal_of(*connection, id);
      return !journal.empty() && journal.back().kind == kind;
    });
  }

  void begin_waits() const {
    for (const std::string how : kinds_of_wait) {
      runtime->submit("wait", how, how);
      await_entry(how,
                  how == "backoff" ? detail::EntryKind::attempt_failed : detail::EntryKind::timer);
    }
  }

  void begin_schedule(const std::string& cron) const {
    runtime->schedule("s", {.cron = cron}, "tick");
    await_entry("perdure.schedule/s", detail::EntryKind::timer);
  }

  void check_ends(const std::string& id, TaskStatus status = TaskStatus::succeeded) const {
    CAPTURE(id);
    CHECK(runtime->handle(id).wait_for(patience));
    CHECK(runtime->handle(id).status() == status);
  }

  [[nodiscard]] Texts first_ticks() {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    eventually([&] { return !ticks.all().empty() || std::chrono::steady_clock::now() > deadline; });
    return ticks.all();
  }

  TempDir folder;
  Store store = sqlite(folder / "db");
  std::size_t budget_bytes = RuntimeOptions{}.memory_budget_bytes;
  std::atomic<TimePoint> wall = midnight;
  Notes ticks;
  std::unique_ptr<Runtime> runtime;
};

TEST_CASE_METHOD(SteppedWorker, "a forward step ends every wait that it passes", "[clock]") {
  const bool is_postgres = GENERATE(false, true);
  const bool evicts = GENERATE(false, true);
  CAPTURE(is_postgres, evicts);
  if (is_postgres) store = postgres(fresh_postgres_url());
  if (evicts) budget_bytes = 0;
  start();
  runtime->submit({.start_at = midnight + 1h}, "wait", "delayed", "not at all");
  runtime->submit({.deadline = midnight + 1h}, "wait", "overdue", "for ever");
  begin_waits();
  begin_schedule("0 1 * * *");
  if (evicts) eventually([&] { return runtime->counters().resident_tasks == 0; });
  std::this_thread::sleep_for(100ms);
  REQUIRE(runtime->counters().tasks_ended == 0);

  wall = midnight + 2h;
  for (const char* id : kinds_of_wait) check_ends(id);
  check_ends("delayed");
  check_ends("overdue", TaskStatus::cancelled);
  CHECK(first_ticks() == Texts{"s@2040-01-01T01:00:00Z"});
}

TEST_CASE_METHOD(SteppedWorker, "a task that is handed back after a step keeps its time",
                 "[clock]") {
  start();
  begin_waits();
  std::this_thread::sleep_for(100ms);
  wall = midnight + 50min;
  start();
  wall = midnight + 61min;
  for (const char* id : kinds_of_wait) check_ends(id);
}

TEST_CASE_METHOD(SteppedWorker, "steps that stay short of a wait's end do not shorten it",
                 "[clock]") {
  start();
  begin_waits();
  std::this_thread::sleep_for(100ms);
  for (const TimePoint time : {midnight + 1h - 500ms, midnight - 2h}) {
    wall = time;
    std::this_thread::sleep_for(1500ms);
  }
  CHECK(runtime->counters().tasks_ended == 0);
  wall = midnight + 1h;
  for (const char* id : kinds_of_wait) check_ends(id);
}

TEST_CASE_METHOD(SteppedWorker, "a schedule fires no tick early after a backward step", "[clock]") {
  start();
  begin_schedule("* * * * * *");
  wall = midnight - 1h;
  std::this_thread::sleep_for(2s);
  CHECK(ticks.all().empty());
  wall = midnight + 1s;
  CHECK(first_ticks() == Texts{"s@2040-01-01T00:00:01Z"});
}

}  // namespace
}  // namespace perdure::test
