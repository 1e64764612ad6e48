#include <set>

#include "tests/tasks/support.hpp"

namespace perdure::test {

TEST_CASE("signals are buffered, ordered, taken once by key, and set aside if misshapen",
          "[tasks]") {
  Notes rejected;
  TestRuntime runtime{{.on_event = rejected.hook(Kind::signal_rejected)}};
  runtime.define("collect", [](Context& ctx) {
    ctx.sleep_for(1h);
    std::vector<unsigned> got;
    while (const auto n = ctx.receive_for<unsigned>("n", 1min)) got.push_back(*n);
    return got;
  });
  const auto task = runtime.submit<std::vector<int>>("collect", "c");
  CHECK(runtime.signal("c", "n", 1, {.idempotency_key = "k"}));
  CHECK_FALSE(runtime.signal("c", "n", 9, {.idempotency_key = "k"}));
  runtime.signal("c", "other", 8);
  runtime.signal("c", "n", "text");
  runtime.signal("c", "n", -1);
  runtime.signal("c", "n", 2.5);
  runtime.signal("c", "n", 2);
  CHECK(task.get() == std::vector{1, 2});
  CHECK(rejected.all().size() == 3);
  CHECK(error_from([&] { runtime.signal("c", "n", 3); }).code() == Errc::invalid_state);
  CHECK(error_from([&] { runtime.signal("nobody", "n", 3); }).code() == Errc::unknown_task);
}

TEST_CASE("a signal that loses a race stays available", "[tasks]") {
  TestRuntime runtime;
  runtime.define("race", [](Context& ctx) {
    ctx.sleep_for(1h);
    const std::size_t first =
        ctx.wait_any(ctx.start_receive<int>("a"), ctx.start_receive<int>("b"));
    return std::vector<int>{static_cast<int>(first), ctx.receive<int>("a")};
  });
  const auto task = runtime.submit<std::vector<int>>("race", "r");
  runtime.signal("r", "b", 1);
  runtime.signal("r", "a", 2);
  CHECK(task.get() == std::vector{1, 2});
}

TEST_CASE("a race that a task was not there to see goes by when things happened", "[tasks]") {
  const bool in_time = GENERATE(true, false);
  TestRuntime runtime;
  runtime.define("child", [](Context& ctx, int minutes) { ctx.sleep_for(minutes * 1min); });
  runtime.define("race", [](Context& ctx, int minutes) {
    const auto deadline = ctx.timer(1h);
    const auto child = ctx.spawn("child", minutes);
    ctx.sleep_for(10min);
    return std::vector{ctx.wait_any(child, deadline)};
  });
  runtime.define("ask", [](Context& ctx) { return ctx.receive_for("yes", 1h); });
  const auto race = runtime.submit<std::vector<int>>("race", "r", in_time ? 30 : 90);
  runtime.advance(1min);
  runtime.pause("r");
  runtime.advance(3h);
  runtime.resume("r");
  CHECK(race.get() == std::vector{in_time ? 0 : 1});

  const auto asking = runtime.submit<bool>("ask", "a");
  runtime.advance(1min);
  runtime.pause("a");
  runtime.advance(in_time ? 30min : 90min);
  runtime.signal("a", "yes");
  runtime.advance(5h);
  CHECK(asking.status() == TaskStatus::paused);
  runtime.resume("a");
  CHECK(asking.get() == in_time);
}

TEST_CASE("cancellation reaches attached children once, and clean-up goes on undisturbed",
          "[tasks]") {
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("child", [](Context& ctx) { ctx.sleep_for(100h); });
  runtime.define("parent", [](Context& ctx) {
    const auto attached = ctx.spawn({.id = "attached"}, "child");
    ctx.spawn({.id = "detached"}, "child").detach();
    try {
      ctx.receive("never");
    } catch (const Cancelled&) {
      ctx.step("begin", note, "begin");
      ctx.sleep_for(1h);
      ctx.step("end", note, ctx.cancelled() ? "end" : "not told");
      throw;
    }
  });
  const auto parent = runtime.submit("parent", "p");
  runtime.advance(1min);
  CHECK(runtime.cancel("p"));
  runtime.advance(1min);
  CHECK(runtime.handle("attached").status() == TaskStatus::cancelled);
  CHECK_FALSE(runtime.cancel("p"));
  CHECK_THROWS_AS(parent.get(), Cancelled);
  CHECK(notes.all() == Texts{"begin", "end"});
  CHECK(runtime.handle("detached").status() == TaskStatus::running);
  runtime.handle("detached").get();
}

TEST_CASE("cancellation ends a backoff, and waits for a destructor's step", "[tasks]") {
  struct Guard {
    Context* ctx;
    ~Guard() {
      ctx->sleep_for(1h);
      ctx->step("undo", note, "undone");
    }
  };
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("t", [](Context& ctx, int attempts) {
    const Guard guard{&ctx};
    ctx.step({.name = "s",
              .retry = {.max_attempts = static_cast<unsigned>(attempts), .initial_delay = 1min}},
             [] { throw std::runtime_error{"down"}; });
  });
  const auto backing_off = runtime.submit("t", "backing off", 0);
  const auto unwinding = runtime.submit("t", "unwinding", 1);
  runtime.advance(30s);
  runtime.cancel("backing off");
  runtime.cancel("unwinding");
  CHECK_THROWS_AS(backing_off.get(), Cancelled);
  CHECK(error_from([&] { unwinding.get(); }).code() == Errc::task_failed);
  CHECK(notes.all() == Texts{"undone", "undone"});
  CHECK(runtime.counters().step_attempts == 4);
}

TEST_CASE("a cancellation waits for the end of an uncancellable scope", "[tasks]") {
  TestRuntime runtime;
  runtime.define("t", [](Context& ctx) {
    {
      const Uncancellable shield{ctx};
      ctx.sleep_for(1h);
    }
    ctx.sleep_for(1h);
  });
  const TimePoint before = runtime.now();
  const auto task = runtime.submit("t", "t");
  runtime.advance(1min);
  runtime.cancel("t");
  CHECK_THROWS_AS(task.get(), Cancelled);
  CHECK(runtime.now() - before == 1h);
}

TEST_CASE("a parent hears how its children end", "[tasks]") {
  TestRuntime runtime;
  runtime.define("child", [](Context& ctx, int n) {
    if (n < 0) throw std::range_error{"negative"};
    ctx.sleep_for(n * 1min);
    return n;
  });
  runtime.define("parent", [](Context& ctx) {
    std::vector<Child<int>> children;
    for (const int n : {3, 1, 2}) children.push_back(ctx.spawn<int>("child", n));
    Texts heard{children[ctx.wait_any(children)].id()};
    ctx.wait_all(children);
    const auto hear = [&](const auto& child) {
      try {
        child.get();
      } catch (const Error& error) {
        heard.emplace_back(error.what());
      }
    };
    hear(ctx.spawn<int>("child", -1));
    hear(ctx.spawn<int>("nothing"));
    hear(ctx.spawn<int>({.id = "p/1"}, "child", 3));
    hear(ctx.spawn<std::string>("child", 0));
    static_cast<void>(ctx.spawn({.id = "left"}, "child", 1000));
    return heard;
  });
  const Texts heard = runtime.submit<Texts>("parent", "p").get();
  REQUIRE(heard.size() == 5);
  CHECK(heard[0] == "p/2");
  CHECK(heard[1] == "task `child` failed: negative");
  CHECK_THAT(heard[2], contains("nothing"));
  CHECK_THAT(heard[3], contains("p/1"));
  CHECK_THAT(heard[4], contains("not of the type that its parent awaits"));
  CHECK(runtime.handle("left").status() == TaskStatus::cancelled);
}

TEST_CASE("continuing as new keeps signals and published values, and gives new step keys",
          "[tasks]") {
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("add", [](Context& ctx, int total) {
    const int n = ctx.receive<int>("n");
    if (n == 0) return total;
    ctx.step("key", [] { note(short_key()); });
    ctx.publish("total", total + n);
    ctx.continue_as_new(total + n);
  });
  const auto task = runtime.submit<int>("add", "a", 100);
  for (const int n : {1, 2, 3}) runtime.signal("a", "n", n);
  CHECK(task.wait_published<int>("total", 1h, [](int total) { return total == 106; }) == 106);
  CHECK_FALSE(task.published<int>("other"));
  CHECK_FALSE(task.wait_for(1h));
  runtime.signal("a", "n", 0);
  CHECK(task.get() == 106);
  CHECK(task.published<int>("total") == 106);
  CHECK(notes.all() == Texts{"a/2", "a/4", "a/6"});
  CHECK(runtime.submit<int>("add", "a", 100).get() == 106);
}

TEST_CASE("time, random numbers and UUIDs are fresh at each call", "[tasks]") {
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db")}};
  runtime.define("draw", [](Context& ctx) {
    const TimePoint before = ctx.now();
    ctx.sleep_until(before + 20ms);
    return Texts{ctx.uuid(), ctx.uuid(), std::to_string(ctx.random()), std::to_string(ctx.random()),
                 ctx.now() - before >= 20ms ? "later" : "too early"};
  });
  runtime.start();
  const Texts drawn = runtime.submit<Texts>("draw", "d").get();
  CHECK(std::set(drawn.begin(), drawn.end()).size() == 5);
  CHECK(drawn[0].size() == 36);
  CHECK(drawn[0][14] == '4');
  CHECK(drawn[4] == "later");
}

}  // namespace perdure::test
