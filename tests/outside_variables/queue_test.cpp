#include <perdure/perdure.hpp>
#include <perdure/testing.hpp>

#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

int last_ticket = 0;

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

}  // namespace perdure::test
