#include <perdure/perdure.hpp>
#include <perdure/testing.hpp>

#include <iostream>
#include <map>

#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

int last_ticket = 0;

std::map<int, int> database;
int put(int key) { return ++database[key]; }
int take_back(int key) { return --database[key]; }

}  // namespace

TEST_CASE("a task that changes a variable gives up its place in a queue, and is not re-executed",
          "[variables]") {
  TestRuntime runtime;
  runtime.limit_queue("default", {.concurrency_per_worker = 1});
  runtime.define("child", [](Context&) { return 100; });
  runtime.define("parent", [](Context& ctx) {
    const int first = ++last_ticket;
    const int of_child = ctx.spawn<int>("child").get();
    ctx.sleep_for(std::chrono::hours{1});
    return first * 1000 + ctx.step("copy", [=] { return of_child; }) + ++last_ticket;
  });
  CHECK(runtime.submit<int>("parent", "first").get() == 1102);
  CHECK(runtime.submit<int>("parent", "second").get() == 3104);
  CHECK(runtime.counters().recoveries_from_journal == 0);
}

TEST_CASE("a task is not blamed for a step's function, even one that has never run",
          "[variables]") {
  for (int key = 0; key < 20'000; ++key) database[key] = 0;
  int reports = 0;
  TestRuntime runtime{{.memory_budget_bytes = 1, .on_event = [&](const RuntimeEvent& event) {
                         reports += event.kind == RuntimeEvent::Kind::unsafe_state;
                       }}};
  runtime.define("t", [](Context& ctx, int key) {
    ctx.sleep_for(std::chrono::hours{1});
    return key < 0 ? ctx.step("take back", take_back, key) : ctx.step("put", &put, key);
  });
  CHECK(runtime.submit<int>("t", "first", 7).get() == 1);
  CHECK(runtime.counters().evictions != 0);
  CHECK(reports == 0);
}

TEST_CASE("a resume leaves alone a stream's format that only the host has set", "[variables]") {
  const auto precision = std::clog.precision(11);
  std::optional<Coroutine<void>> logger{std::in_place, [](Yield<void>& yield) {
                                          for (;; yield()) std::clog << "" << std::flush;
                                        }};
  logger->next();
  const Snapshot snapshot = logger->snapshot();
  logger.reset();
  std::clog.precision(precision);
  Coroutine<void>::resume(snapshot).next();
  CHECK(std::clog.precision() == precision);
}

}  // namespace perdure::test
