#include "tests/tasks/support.hpp"

namespace perdure::test {

namespace {

/// Notes its id, and takes `minutes`.
void timed_job(Context& ctx, int minutes) {
  ctx.step("note", note, ctx.id());
  ctx.sleep_for(minutes * 1min);
}

}  // namespace

TEST_CASE("a queue starts by priority and by turns of its keys, within its limits", "[tasks]") {
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("job", timed_job);
  runtime.limit_queue("q", {.concurrency = 1});
  runtime.pause_queue("q");
  for (const char* id : {"a1", "a2", "a3", "b1", "b2"}) {
    runtime.submit({.queue = "q", .queue_key = {id, 1}}, "job", id, 10);
  }
  runtime.submit({.queue = "q", .queue_key = "c", .priority = 1}, "job", "urgent", 10);
  runtime.advance(1h);
  CHECK(notes.all().empty());
  runtime.resume_queue("q");
  runtime.advance(25min);
  CHECK(notes.all() == Texts{"urgent", "a1", "b1"});
  runtime.advance(1h);
  CHECK(notes.all() == Texts{"urgent", "a1", "b1", "a2", "b2", "a3"});
}

TEST_CASE("a task starts no sooner than it is told, and is cancelled at its deadline", "[tasks]") {
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("job", timed_job);
  const std::chrono::system_clock::time_point start = runtime.now();
  const auto task =
      runtime.submit({.start_at = start + 1h, .deadline = start + 2h}, "job", "j", 600);
  runtime.advance(59min);
  CHECK(task.status() == TaskStatus::pending);
  CHECK_THROWS_AS(task.get(), Cancelled);
  CHECK(runtime.now() == start + 2h);
  CHECK(notes.all() == Texts{"j"});
}

TEST_CASE("a schedule follows its rule for overlapping ticks", "[tasks]") {
  using enum Schedule::Overlap;
  const auto [overlap, expected] = GENERATE(table<Schedule::Overlap, Texts>(
      {{skip, {"01", "04"}}, {delay, {"01", "03"}}, {allow, {"01", "02", "03", "04", "05"}}}));
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("job", timed_job);
  runtime.schedule("s", {.cron = "@hourly", .overlap = overlap}, "job", 150);
  runtime.advance(5h + 30min);
  Texts ids;
  for (const std::string& hour : expected) ids.push_back("s@2030-01-01T" + hour + ":00:00Z");
  CHECK(notes.all() == ids);
}

TEST_CASE("a schedule follows its rule for missed ticks, even when it is set again", "[tasks]") {
  using enum Schedule::Missed;
  const auto [missed, expected] = GENERATE(table<Schedule::Missed, Texts>(
      {{latest, {"01", "04", "05"}}, {all, {"01", "02", "03", "04", "05"}}, {skip, {"01", "05"}}}));
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("job", timed_job);
  const Schedule daily{.cron = "0 9 * * *",
                       .time_zone = "Europe/Berlin",
                       .overlap = GENERATE(Schedule::Overlap::allow, Schedule::Overlap::skip),
                       .missed = missed};
  runtime.schedule("s", daily, "job", 1);
  runtime.advance(12h);
  runtime.pause("perdure.schedule/s");
  runtime.advance(72h);
  runtime.schedule("s", daily, "job", 1);
  runtime.resume("perdure.schedule/s");
  runtime.advance(24h);
  runtime.unschedule("s");
  CHECK_NOTHROW(runtime.unschedule("never set"));
  runtime.advance(100h);
  Texts ids;
  for (const std::string& day : expected) ids.push_back("s@2030-01-" + day + "T08:00:00Z");
  CHECK(notes.all() == ids);

  CHECK(error_from([&] { runtime.schedule("s", {.cron = "61 * * * *"}, "job", 1); }).code() ==
        Errc::invalid_argument);
  CHECK(error_from([&] { runtime.schedule("s", daily, "jbo", 1); }).code() == Errc::unknown_task);
}

TEST_CASE("ended tasks are deleted after the retention, and their step keys never return",
          "[tasks]") {
  const TempDir folder;
  Notes keys;
  Runtime runtime{{.store = sqlite(folder / "db"), .retention = 100ms}};
  runtime.provide(keys);
  runtime.define("wait", [](Context& ctx) {
    ctx.receive("go");
    ctx.step("key", [] { note(step_key()); });
  });
  runtime.start();
  runtime.submit("wait", "unfinished");
  const auto ended = runtime.submit("wait", "ended");
  runtime.signal("ended", "go");
  const auto store = detail::Connection::open(sqlite(folder / "db"));
  eventually([&] { return !store->find("ended"); });
  CHECK(error_from([&] { ended.get(); }).code() == Errc::unknown_task);
  CHECK(store->find("unfinished"));

  runtime.submit("wait", "ended");
  runtime.signal("ended", "go");
  eventually([&] { return keys.all().size() == 2; });
  CHECK(keys.all()[0] != keys.all()[1]);
}

}  // namespace perdure::test
