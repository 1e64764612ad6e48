#include <google/protobuf/timestamp.pb.h>
#include <perdure/heap.hpp>

#include <cmath>
#include <map>

#include "tests/tasks/support.hpp"

namespace perdure::test {

namespace {

int always_down() {
  note(short_key() + " attempt " + std::to_string(step_attempt()));
  throw std::runtime_error{"the bank is down"};
}

}  // namespace

TEST_CASE("a step is retried with backoff under one key, and then fails the task's way",
          "[tasks]") {
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("pay", [](Context& ctx) -> std::string {
    try {
      ctx.step(
          {.name = "charge",
           .retry = {.max_attempts = 4, .initial_delay = 1h, .multiplier = 3, .max_delay = 5h}},
          always_down);
    } catch (const StepFailed& failed) {
      return failed.type() + " " + std::to_string(failed.attempts()) + " " + failed.what();
    }
    return {};
  });
  const TimePoint before = runtime.now();
  CHECK(runtime.submit<std::string>("pay", "p").get() ==
        "std::runtime_error 4 step `charge` failed after 4 attempts: the bank is down");
  CHECK(runtime.now() - before == 1h + 3h + 5h);
  CHECK(notes.all() == Texts{"p/1 attempt 1", "p/1 attempt 2", "p/1 attempt 3", "p/1 attempt 4"});
  CHECK(runtime.counters().step_retries == 3);
}

TEST_CASE("what another attempt cannot mend is not retried", "[tasks]") {
  TestRuntime runtime;
  runtime.define("try", [](Context& ctx, int which) {
    const StepOptions forever{.name = "s", .retry = {.max_attempts = 0}};
    if (which == 0) ctx.step(forever, [] { throw NonRetryable{"no such card"}; });
    if (which == 1) ctx.step(forever, [] { return std::nan(""); });
    if (which == 2) ctx.step(forever, [] { return std::string{"\xff"}; });
    if (which == 3) ctx.step(forever, [] { return std::string(max_payload_bytes, 'x'); });
    if (which == 4) ctx.step(forever, [] { return service<Notes>().all(); });
  });
  const Texts causes{"no such card", "it holds nan", "not UTF-8", "the limit is 134217728",
                     "Runtime::provide"};
  for (std::size_t i = 0; i < causes.size(); ++i) {
    const Error error = error_from([&] { runtime.submit("try", std::to_string(i), i).get(); });
    CHECK(error.code() == Errc::task_failed);
    CHECK_THAT(error.what(), contains(causes[i]));
  }
  CHECK(runtime.counters().step_attempts == causes.size());
}

TEST_CASE("several arguments, Protobuf messages and optionals cross as they are", "[tasks]") {
  using google::protobuf::Timestamp;
  TestRuntime runtime{{.snapshots = {.required = true}}};
  runtime.define("shift", [](Context& ctx, Timestamp time, std::optional<int> by) {
    ctx.checkpoint();
    time.set_seconds(time.seconds() + by.value_or(-1));
    return ctx.step(
        "copy", [](const Timestamp& given) { return given; }, time);
  });
  Timestamp time;
  time.set_seconds(1000);
  time.set_nanos(7);
  const Timestamp later = runtime.submit<Timestamp>("shift", "a", time, 5).get();
  CHECK(later.seconds() == 1005);
  CHECK(later.nanos() == 7);
  CHECK(runtime.submit<Timestamp>("shift", "b", time, nullptr).get().seconds() == 999);
}

TEST_CASE("a task ends after the steps that it left running, but for those that lost a race",
          "[tasks]") {
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("t", [](Context& ctx) {
    static_cast<void>(ctx.start_step({.name = "late", .retry = {.initial_delay = 1min}}, [] {
      if (step_attempt() < 3) throw std::runtime_error{"not yet"};
      note("sent");
    }));
    const auto slow =
        ctx.start_step({.name = "slow", .retry = {.max_attempts = 0, .initial_delay = 1h}},
                       [] { throw std::runtime_error{"never"}; });
    return ctx.wait_any(slow, ctx.timer(1s));
  });
  const TimePoint before = runtime.now();
  CHECK(runtime.submit<int>("t", "t").get() == 1);
  CHECK(notes.all() == Texts{"sent"});
  CHECK(runtime.now() - before == 2min);
}

TEST_CASE("mocks stand in for steps, and a step that changes its task is caught", "[tasks]") {
  TestRuntime runtime;
  runtime.define("sum", [](Context& ctx) {
    const int base = 40;
    return ctx.step("real", [&] { return base; }) + ctx.step(
                                                        "mocked", [](int) { return -1; }, 1);
  });
  runtime.define("writes", [](Context& ctx) {
    int total = 0;
    ctx.step("add", [&] { total += 5; });
    return total;
  });
  runtime.define("waits", [](Context& ctx) { ctx.receive("never"); });
  runtime.mock("mocked", [](int n) { return 2 * n; });
  CHECK(runtime.submit<int>("sum", "a").get() == 42);
  CHECK_THAT(error_from([&] { runtime.submit<int>("writes", "b").get(); }).what(),
             contains("step `add` of task `b` changed the task's memory"));
  CHECK_THAT(error_from([&] { runtime.submit("waits", "c").get(); }).what(),
             contains("task `c` waits for receive `never`"));
}

TEST_CASE("retrying a failed task repeats only the step that failed", "[tasks]") {
  Notes notes;
  TestRuntime runtime;
  runtime.provide(notes);
  runtime.define("t", [](Context& ctx) {
    ctx.step("first", note, "first");
    return ctx.step({.name = "second", .retry = {.max_attempts = 1}}, always_down);
  });
  const auto task = runtime.submit<int>("t", "t");
  CHECK(error_from([&] { task.get(); }).code() == Errc::task_failed);
  runtime.mock("second", [] { return 7; });
  CHECK(runtime.retry("t"));
  CHECK(task.get() == 7);
  CHECK(notes.all() == Texts{"first", "t/2 attempt 1"});
}

TEST_CASE("a task that went on after a step's failure fails again when it is retried", "[tasks]") {
  TestRuntime runtime;
  runtime.define("t", [](Context& ctx) {
    const auto timer = ctx.timer(1h);
    try {
      ctx.step("s", [] { throw NonRetryable{"down"}; });
    } catch (const StepFailed&) {
      timer.get();
      throw;
    }
  });
  const auto task = runtime.submit("t", "t");
  CHECK(error_from([&] { task.get(); }).code() == Errc::task_failed);
  runtime.retry("t");
  CHECK(error_from([&] { task.get(); }).code() == Errc::task_failed);
}

TEST_CASE("a context is refused outside its task's own code, and a runtime inside it", "[tasks]") {
  static Runtime* own_runtime = nullptr;
  TestRuntime runtime;
  own_runtime = &runtime;
  runtime.define("t", [](Context& ctx, int which) {
    if (which == 0) ctx.step("outer", [&] { ctx.log("from a step"); });
    if (which == 1) outside([&] { ctx.sleep_for(1s); });
    if (which == 2) own_runtime->signal("0", "go");
    if (which == 3) static_cast<void>(step_key());
    if (which == 4) ctx.step("", [] {});
    if (which == 5) Future<int>{}.get();
  });
  const Texts causes{"only by their task's own code",
                     "inside perdure::outside",
                     "from a task's own code",
                     "only inside a step",
                     "its name is empty",
                     "future is empty"};
  for (std::size_t i = 0; i < causes.size(); ++i) {
    CHECK_THAT(error_from([&] { runtime.submit("t", std::to_string(i), i).get(); }).what(),
               contains(causes[i]));
  }
}

TEST_CASE("a test runtime's clock stands still for a callback that comes within a second",
          "[tasks]") {
  static std::thread caller;
  TestRuntime runtime;
  runtime.define("t", [](Context& ctx) {
    const TimePoint began = ctx.now();
    const auto call_later = [](const Completion<>& done) {
      caller = std::thread{[done] { std::this_thread::sleep_for(300ms), done.succeed(); }};
    };
    ctx.start_async_step("late", call_later).get();
    return (ctx.now() - began).count();
  });
  CHECK(runtime.submit<std::int64_t>("t", "t").get() == 0);
  caller.join();
}

TEST_CASE("a service that was provided as const is only read", "[tasks]") {
  const int limit = 7;
  long total = 5;
  TestRuntime runtime;
  runtime.provide(limit);
  runtime.provide(total);
  runtime.define("read", [](Context& ctx) {
    return ctx.step("read", [] { return service<const int>() + service<const long>(); });
  });
  runtime.define("write", [](Context& ctx) { ctx.step("write", [] { ++service<int>(); }); });
  CHECK(runtime.submit<int>("read", "r").get() == 12);
  CHECK_THAT(error_from([&] { runtime.submit("write", "w").get(); }).what(),
             contains("ask for service<const int>"));
}

}  // namespace perdure::test
