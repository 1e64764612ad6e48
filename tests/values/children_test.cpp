// No failure of a detached spawn is silent.

#include "tests/values/support.hpp"

namespace perdure::test {

namespace {

void noting_child(Context& ctx, const std::string& text) {
  ctx.step("note", note, text);
  wait_for_go(ctx);
}

std::string detaching(Context& ctx, const std::string& name, const std::string& id) {
  std::string outcome = "detached";
  try {
    ctx.spawn({.id = id}, name, "given").detach();
  } catch (const Error& error) {
    outcome = error.code() == Errc::conflict       ? "conflict"
              : error.code() == Errc::unknown_task ? "unknown_task"
                                                   : error.what();
  }
  wait_for_go(ctx);
  return outcome;
}

}  // namespace

TEST_CASE("a new task's child runs beside the detached child of a pruned namesake", "[values]") {
  const Site site{each_store_url()};
  Notes notes;
  Runtime runtime{{.store = site.store}};
  runtime.provide(notes);
  runtime.define("child", noting_child);
  runtime.define("parent",
                 [](Context& ctx, const std::string& text) { ctx.spawn("child", text).detach(); });
  runtime.start();
  runtime.submit("parent", "a", "first").get();
  REQUIRE(runtime.handle("a/1").wait_published<bool>("waiting", 1min));
  SKIP_UNLESS(exists(cli()), "the command is not built");
  CHECK_THAT(tasks_command(site, {"prune", "--older-than", "0s"}), contains("1 task"));

  runtime.submit("parent", "a", "second").get();
  eventually([&] { return notes.has("second"); });
  CHECK(notes.all() == Texts{"first", "second"});
}

TEST_CASE("detaching a child that could not be made throws, live and on re-execution", "[values]") {
  const Site site{each_store_url()};
  const auto [name, id, expected] = GENERATE(table<const char*, const char*, const char*>(
      {{"task", "t", "conflict"}, {"misspelt", "c", "unknown_task"}}));
  leave_waiting(site, detaching, name, id);

  // Its type differs, so no snapshot is resumed.
  Runtime runtime{{.store = site.store}};
  runtime.define("task", [](Context& ctx, const std::string& child, const std::string& child_id) {
    return detaching(ctx, child, child_id);
  });
  runtime.start();
  runtime.signal("t", "go");
  CHECK(runtime.handle<std::string>("t").get() == expected);
}

TEST_CASE("a crash anywhere around a detach leaves the same outcome", "[values]") {
  const SweepReport report = crash_sweep([](TestRuntime& runtime) {
    runtime.define("child", [](Context&, const std::string&) {});
    runtime.define("task", detaching);
    const auto good = runtime.submit<std::string>("task", "good", "child", "c");
    const auto bad = runtime.submit<std::string>("task", "bad", "child", "good");
    runtime.signal("good", "go");
    runtime.signal("bad", "go");
    if (good.get() != "detached" || bad.get() != "conflict") throw std::runtime_error{"wrong"};
  });
  CHECK(report.differences == Texts{});
}

TEST_CASE("a schedule reports a tick whose task could not be made, and goes on", "[values]") {
  const auto overlap = GENERATE(Schedule::Overlap::allow, Schedule::Overlap::skip);
  Notes lines;
  TestRuntime runtime{{.on_event = lines.hook(Kind::log)}};
  runtime.define("tick", [](Context&) {});
  runtime.submit("tick", "hourly@2030-01-01T01:00:00Z").get();
  runtime.schedule("hourly", {.cron = "@hourly", .overlap = overlap}, "tick");
  runtime.advance(150min);
  REQUIRE(lines.all().size() == 1);
  CHECK_THAT(lines.all().front(), contains("hourly@2030-01-01T01:00:00Z"));
  CHECK(runtime.handle("hourly@2030-01-01T02:00:00Z").status() == TaskStatus::succeeded);
}

}  // namespace perdure::test
