// The runtime with its real threads and a real file.

#include <atomic>
#include <csignal>
#include <future>
#include <latch>
#include <map>

#include "tests/support/no_file_space.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {

namespace {

void until_cancelled() {
  note("running");
  while (!step_cancelled()) std::this_thread::sleep_for(1ms);
  throw std::runtime_error{"gave up"};
}

}  // namespace

TEST_CASE("concurrent submits of one id give one task, and another input is refused", "[tasks]") {
  const TempDir folder;
  Notes notes;
  Runtime runtime{{.store = sqlite(folder / "db")}};
  runtime.provide(notes);
  runtime.define("twice", [](Context& ctx, int n) {
    ctx.step("note", note, ctx.id());
    return 2 * n;
  });
  runtime.define("other", [](Context&, int) {});
  runtime.start();
  std::vector<std::future<int>> results(8);
  for (auto& result : results) {
    result =
        std::async(std::launch::async, [&] { return runtime.submit<int>("twice", "x", 21).get(); });
  }
  for (auto& result : results) CHECK(result.get() == 42);
  CHECK(notes.all() == Texts{"x"});

  const auto code = [](auto operation) { return error_from(operation).code(); };
  CHECK(code([&] { runtime.submit("twice", "x", 22); }) == Errc::conflict);
  CHECK(code([&] { runtime.submit("other", "x", 21); }) == Errc::conflict);
  CHECK(code([&] { runtime.submit("thrice", "y", 21); }) == Errc::unknown_task);
  CHECK(code([&] { runtime.submit("twice", "y", "21"); }) == Errc::invalid_argument);
  CHECK(code([&] { runtime.submit("twice", "y", 1LL << 40); }) == Errc::invalid_argument);
  CHECK(code([&] { runtime.submit("twice", std::string(max_name_bytes + 1, 'y'), 1); }) ==
        Errc::limit_exceeded);
  CHECK(code([&] { runtime.handle<std::string>("x").get(); }) == Errc::invalid_argument);
  CHECK(code([&] { runtime.define("late", [](Context&) {}); }) == Errc::invalid_state);

  Runtime client{{.store = sqlite(folder / "db")}};
  CHECK(code([&] { client.start(); }) == Errc::store_in_use);
}

TEST_CASE("a submit to a store whose file is gone fails at once, by name", "[tasks]") {
  const bool is_worker = GENERATE(false, true);
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"), .shutdown_grace = 0s, .store_timeout = 1h}};
  runtime.define("wait", [](Context& ctx) { ctx.receive("go"); });
  if (is_worker) runtime.start();
  runtime.submit("wait", "before");
  std::filesystem::remove(folder / "db");
  for (const char* id : {"after", "later"}) {
    const Error error = error_from([&] { runtime.submit("wait", id); });
    CHECK(error.code() == Errc::io);
    CHECK_THAT(error.what(), contains("deleted"));
  }
}

TEST_CASE("steps run side by side, and one that ends by a callback holds no thread", "[tasks]") {
  struct Desk {
    std::latch together{3};
    std::promise<Completion<int>> pending;
  } desk;
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"), .step_threads = 3}};
  runtime.provide(desk);
  runtime.define("t", [](Context& ctx) {
    const auto called = ctx.start_async_step<int>(
        "call", [](const Completion<int>& done) { service<Desk>().pending.set_value(done); });
    std::vector<Future<int>> parts;
    for (int i = 1; i <= 3; ++i) {
      parts.push_back(
          ctx.start_step("part", [i] { return service<Desk>().together.arrive_and_wait(), i; }));
    }
    ctx.publish("sum", parts[0].get() + parts[1].get() + parts[2].get());
    return called.get();
  });
  runtime.define("forgets", [](Context& ctx) {
    ctx.start_async_step("call", [](const Completion<>&) {}).get();
  });
  runtime.start();
  const auto task = runtime.submit<int>("t", "t");
  std::promise<int> told;
  task.on_settled([&](const Handle<int>& done) { told.set_value(done.get()); });
  CHECK(task.wait_published<int>("sum", 1min) == 6);
  CHECK_FALSE(task.wait_for(10ms));
  const Completion<int> done = desk.pending.get_future().get();
  CHECK(short_key(done.key()) == "t/1");
  done.succeed(7);
  done.succeed(8);
  CHECK(told.get_future().get() == 7);
  CHECK_THAT(error_from([&] { runtime.submit("forgets", "f").get(); }).what(),
             contains("never used"));
}

TEST_CASE("an attempt that times out frees its task, unless it refers to the task's memory",
          "[tasks]") {
  const TempDir folder;
  Notes notes;
  std::latch released{1};
  Runtime runtime{{.store = sqlite(folder / "db"), .step_threads = 1}};
  runtime.provide(notes);
  runtime.provide(released);
  runtime.define("t", [](Context& ctx, bool borrows) {
    const StepOptions options{.name = "slow", .retry = {.max_attempts = 1}, .timeout = 20ms};
    const std::string text = "a text of the task's own heap";
    try {
      if (!borrows) ctx.step(options, [text] { service<std::latch>().wait(); });
      ctx.step(options, [&] {
        while (!step_cancelled()) std::this_thread::sleep_for(1ms);
        std::this_thread::sleep_for(50ms);
        note(text);
      });
    } catch (const StepFailed& failed) {
      ctx.step("after", note, failed.timed_out() ? failed.cause() : "");
    }
  });
  runtime.start();
  runtime.submit("t", "copies", false).get();
  released.count_down();
  runtime.submit("t", "borrows", true).get();
  CHECK(notes.all() == Texts{"it timed out after 20 ms", "a text of the task's own heap",
                             "it timed out after 20 ms"});
}

TEST_CASE("a step whose completion never comes times out, even if it referred to its task",
          "[tasks]") {
  std::optional<Completion<>> kept;
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db")}};
  runtime.provide(kept);
  runtime.define("t", [](Context& ctx, int function_ms) {
    ctx.start_async_step({.name = "call", .retry = {.max_attempts = 1}, .timeout = 20ms},
                         [&](const Completion<>& done) {
                           service<std::optional<Completion<>>>() = done;
                           std::this_thread::sleep_for(function_ms * 1ms);
                         })
        .get();
  });
  runtime.start();
  const auto task = runtime.submit("t", "t", GENERATE(0, 100));
  REQUIRE(task.wait_for(1min));
  CHECK_THAT(error_from([&] { task.get(); }).what(), contains("timed out"));
}

TEST_CASE("running steps are told of a cancellation, and clean-up starts when all have returned",
          "[tasks]") {
  const TempDir folder;
  Notes notes;
  Runtime runtime{{.store = sqlite(folder / "db"), .step_threads = 2}};
  runtime.provide(notes);
  runtime.define("t", [](Context& ctx) {
    const auto first =
        ctx.start_step({.name = "long", .retry = {.max_attempts = 1}}, until_cancelled);
    const auto second = ctx.start_step("slower", [] {
      note("slower");
      while (!step_cancelled()) std::this_thread::sleep_for(1ms);
      std::this_thread::sleep_for(50ms);
      note("effect");
    });
    const auto queued = ctx.start_step("queued", note, "queued");
    try {
      ctx.wait_all(first, second, queued);
    } catch (const Cancelled&) {
      ctx.step("undo", note, "undo");
      throw;
    }
  });
  runtime.start();
  const auto task = runtime.submit("t", "t");
  eventually([&] { return notes.all().size() == 2; });
  runtime.cancel("t");
  CHECK_THROWS_AS(task.get(), Cancelled);
  const Texts all = notes.all();
  CHECK(Texts(all.begin() + 2, all.end()) == Texts{"effect", "undo"});
}

TEST_CASE("tasks that yield share one thread", "[tasks]") {
  static std::atomic<int> arrived;
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"), .scheduler_threads = 1}};
  runtime.define("meet", [](Context& ctx) {
    for (++arrived; arrived < 2;) ctx.yield();
  });
  runtime.start();
  const auto first = runtime.submit("meet", "a");
  CHECK(runtime.submit("meet", "b").wait_for(1min));
  CHECK(first.wait_for(1min));
}

TEST_CASE("tasks that yield take strict turns, whatever else they do between", "[tasks]") {
  static std::string order;
  constexpr int turns = 3000;
  order.clear();
  order.reserve(std::size_t{3} * turns);
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"), .scheduler_threads = 1}};
  runtime.define("turns", [](Context& ctx) {
    for (int turn = 0; turn < turns; ++turn) {
      order += ctx.id();
      // Longer than a tick of the kernel's clock, and a request that does not wait.
      if (turn % 1000 == 500) std::this_thread::sleep_for(12ms);
      if (turn % 100 == 7) static_cast<void>(ctx.patched("once"));
      ctx.yield();
    }
  });
  const std::array tasks{runtime.submit("turns", "a"), runtime.submit("turns", "b"),
                         runtime.submit("turns", "c")};
  runtime.start();
  for (const auto& task : tasks) task.get();
  std::string expected;
  for (int turn = 0; turn < turns; ++turn) expected += "abc";
  CHECK((order == expected));
}

TEST_CASE("a task that only yields holds up no timer, step, pause or shutdown", "[tasks]") {
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"), .scheduler_threads = 1}};
  runtime.define("spin", [](Context& ctx) {
    for (;;) ctx.yield();
  });
  runtime.define("nap", [](Context& ctx) {
    ctx.sleep_for(20ms);
    return ctx.step("one", [] { return 1; });
  });
  runtime.start();
  runtime.submit("spin", "a");
  runtime.submit("spin", "b");
  CHECK(runtime.submit<int>("nap", "nap").get() == 1);
  runtime.pause("a");
  eventually([&] { return runtime.counters().resident_tasks == 1; });
  CHECK(runtime.shutdown(1min));
}

TEST_CASE("time between yields counts towards a snapshot, which resumes at its yield", "[tasks]") {
  static std::atomic<bool> released;
  released = false;
  const TempDir folder;
  const RuntimeOptions options{
      .store = sqlite(folder / "db"),
      .snapshots = {.entries = 0, .cpu_time = 30ms, .idle = {}, .required = true}};
  const auto spin = [](Context& ctx) {
    std::array<long, 2> counts{};
    for (; !released; ++counts[1]) ++counts[0], ctx.yield();
    return counts[0] == counts[1] && counts[0] > 0;
  };
  {
    Runtime first{options};
    first.define("spin", spin);
    first.start();
    first.submit("spin", "a");
    eventually([&] { return first.counters().snapshots_taken >= 2; });
  }
  released = true;
  Runtime second{options};
  second.define("spin", spin);
  second.start();
  CHECK(second.handle<bool>("a").get());
  CHECK(second.counters().recoveries_from_snapshot == 1);
}

TEST_CASE("shutdown lets a step finish until its deadline, and unwinds nothing", "[tasks]") {
  static std::atomic<int> unwound;
  struct Guard {
    ~Guard() { ++unwound; }
  };
  const bool finishes = GENERATE(true, false);
  unwound = 0;
  const TempDir folder;
  const auto notes = std::make_shared<Notes>();
  const auto body = [](Context& ctx, bool quick) {
    const Guard guard;
    ctx.step("first", [quick] {
      if (!quick && !service<Notes>().has("running")) until_cancelled();
      note("running");
      std::this_thread::sleep_for(100ms);
    });
    ctx.step("second", note, "second");
  };
  {
    Runtime runtime{{.store = sqlite(folder / "db")}};
    runtime.provide(notes);
    runtime.define("t", body);
    runtime.start();
    const auto task = runtime.submit("t", "t", finishes);
    eventually([&] { return notes->has("running"); });
    CHECK(runtime.shutdown(finishes ? 1min : 50ms) == finishes);
    CHECK(error_from([&] { task.get(); }).code() == Errc::shut_down);
  }
  CHECK(unwound == 0);
  Runtime next{{.store = sqlite(folder / "db")}};
  next.provide(notes);
  next.define("t", body);
  next.start();
  next.handle("t").get();
  CHECK(notes->all() ==
        (finishes ? Texts{"running", "second"} : Texts{"running", "running", "second"}));
  CHECK(unwound == 1);
}

TEST_CASE("a wall clock that steps back delays no timer, and no task sees it", "[tasks]") {
  static std::atomic<Duration> offset;
  offset = Duration{};
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"),
                   .clock = [] { return std::chrono::system_clock::now() + offset.load(); }}};
  runtime.define("t", [](Context& ctx) {
    const TimePoint before = ctx.now();
    const auto set_before = ctx.timer(50ms);
    ctx.step("step back", [] { offset = -1h; });
    const TimePoint after = ctx.now();
    set_before.get();
    ctx.sleep_for(50ms);
    return after >= before && ctx.now() >= after + 50ms;
  });
  runtime.start();
  const auto task = runtime.submit<bool>("t", "t");
  REQUIRE(task.wait_for(1min));
  CHECK(task.get());
}

TEST_CASE("a disk that takes no more pauses the work, and loses none of it", "[tasks]") {
  std::signal(SIGXFSZ, SIG_IGN);
  const TempDir folder;
  Notes notes;
  Notes outages;
  std::latch disk_is_full{1};
  Runtime runtime{{.store = sqlite(folder / "db"),
                   .store_timeout = 50ms,
                   .on_event = outages.hook(Kind::store_unavailable)}};
  runtime.provide(notes);
  runtime.provide(disk_is_full);
  runtime.define("t", [](Context& ctx) {
    ctx.step("first", [] {
      note("first");
      service<std::latch>().wait();
    });
    ctx.step("second", note, "second");
  });
  runtime.start();
  const auto task = runtime.submit("t", "t");
  eventually([&] { return notes.has("first"); });
  std::optional<Errc> refusal;
  Texts during;
  {
    const NoFileSpace full;
    disk_is_full.count_down();
    eventually([&] { return !outages.all().empty(); });
    refusal = error_from([&] { runtime.signal("t", "unheard"); }).code();
    during = notes.all();
  }
  CHECK(refusal == Errc::unavailable);
  CHECK(during == Texts{"first"});
  task.get();
  CHECK(notes.all() == Texts{"first", "second"});
}

}  // namespace perdure::test
