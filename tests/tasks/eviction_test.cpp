#include <perdure/allocation_span.hpp>
#include <perdure/heap.hpp>
#include <perdure/process_state.hpp>

#include <atomic>
#include <map>
#include <sstream>

#include "tests/support/process.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {

TEST_CASE("evicted tasks run no clean-up, leave no memory, and wake where they were", "[tasks]") {
  static std::atomic<int> tops;
  static std::atomic<int> cleaned;
  struct Guard {
    ~Guard() { ++cleaned; }
  };
  constexpr int count = 200;
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"),
                   .scheduler_threads = 3,
                   .memory_budget_bytes = 1,
                   .snapshots = {.required = true}}};
  runtime.define("t", [](Context& ctx, int n) {
    ++tops;
    const Guard guard;
    std::map<int, std::string> state{{n, std::string(100, 'x')}};
    state[-1] = ctx.step(
        "text", [](int size) { return std::string(static_cast<std::size_t>(size), 'y'); }, n);
    ctx.sleep_for(20ms);
    const int more = ctx.receive_for<int>("a signal with a long name", 1h).value_or(-1);
    return state.at(n).size() + state.at(-1).size() + static_cast<std::size_t>(more);
  });
  runtime.start();
  for (int n = 0; n < count; ++n)
    runtime.submit("t", "a task with a long id " + std::to_string(n), n);
  eventually([&] {
    return runtime.counters().evictions >= count && runtime.counters().resident_tasks == 0;
  });
  CHECK(cleaned == 0);
  CHECK(escaped_blocks().empty());
  for (int n = 0; n < count; ++n) {
    const std::string id = "a task with a long id " + std::to_string(n);
    runtime.signal(id, "a signal with a long name", 1000);
    CHECK(runtime.handle<int>(id).get() == 1100 + n);
  }
  CHECK(tops == count);
  CHECK(cleaned == count);
  CHECK(runtime.counters().recoveries_from_journal == 0);
}

TEST_CASE("a task that is evicted in each backoff still makes its attempts", "[tasks]") {
  const TempDir folder;
  Runtime runtime{{.store = sqlite(folder / "db"), .memory_budget_bytes = 1}};
  runtime.define("t", [](Context& ctx) {
    return ctx.step({.name = "flaky", .retry = {.max_attempts = 4, .initial_delay = 20ms}},
                    [] { return step_attempt() < 4 ? throw std::runtime_error{"down"} : 4; });
  });
  runtime.start();
  const auto task = runtime.submit<int>("t", "t");
  REQUIRE(task.wait_for(1min));
  CHECK(task.get() == 4);
  CHECK(runtime.counters().evictions < 10);
}

TEST_CASE("what tasks put in a global outlasts their eviction", "[tasks]") {
  static std::map<std::string, std::string> cache;
  process_variable(cache);
  constexpr int count = 20;
  TestRuntime runtime{{.memory_budget_bytes = 1}};
  runtime.define("t", [](Context& ctx) {
    cache.emplace(ctx.id(), std::string(200, 'v'));
    ctx.sleep_for(1h);
    ctx.sleep_for(1h);
  });
  for (int n = 0; n < count; ++n) runtime.submit("t", std::to_string(n));
  runtime.advance(90min);
  CHECK(runtime.counters().evictions == 2 * count);
  CHECK(runtime.counters().recoveries_from_snapshot == count);
  CHECK(cache.size() == count);
  for (const auto& [id, value] : cache) CHECK(value == std::string(200, 'v'));
  cache.clear();
  CHECK(escaped_blocks().empty());
}

TEST_CASE("a task whose snapshot is refused goes on by its journal, or fails if so asked",
          "[tasks]") {
  const bool required = GENERATE(false, true);
  Notes notes;
  Notes logged;
  const std::vector<int> of_the_process{7};
  TestRuntime runtime{{.memory_budget_bytes = 1,
                       .snapshots = {.required = required},
                       .on_event = logged.hook(Kind::log)}};
  runtime.provide(notes);
  runtime.define("t", [data = of_the_process.data()](Context& ctx) {
    const auto timer = ctx.timer(1h);
    ctx.step("once", note, "once");
    ctx.log("before");
    timer.get();
    ctx.log("after");
    return *data;
  });
  const auto task = runtime.submit<int>("t", "t");
  if (required) {
    const Error error = error_from([&] { task.get(); });
    CHECK(error.code() == Errc::snapshot_refused);
    CHECK_THAT(error.what(), contains("points into the process heap"));
  } else {
    CHECK(task.get() == 7);
    CHECK(runtime.counters().recoveries_from_journal == 1);
    CHECK(logged.all() == Texts{"before", "after"});
  }
  CHECK(runtime.counters().snapshots_refused == 1);
  CHECK(notes.all() == Texts{"once"});
}

TEST_CASE("a trace has a task's whole life", "[tasks]") {
  const TempDir folder;
  {
    TestRuntime runtime{{.trace_dir = folder.path(), .memory_budget_bytes = 1}};
    runtime.define("t", [](Context& ctx) {
      ctx.step("s", [] {});
      ctx.sleep_for(1h);
      ctx.receive("go");
    });
    const auto task = runtime.submit("t", "t");
    runtime.signal("t", "go");
    task.get();
  }
  std::istringstream words{run({"babeltrace2", folder.path()}).out};
  std::string life;
  for (std::string word; words >> word;) {
    if (word.starts_with("task:") || word == "coroutine:snapshot:")
      life += word.substr(word.find(':') + 1);
  }
  CHECK(life ==
        "submitted:signal:recovered:step_started:step:timer:snapshot:evicted:recovered:timer:"
        "signal:ended:");
}

TEST_CASE("a task that holds a lock is not evicted", "[tasks]") {
  static std::mutex mutex;
  TestRuntime runtime{{.memory_budget_bytes = 1}};
  runtime.define("t", [](Context& ctx) {
    const std::lock_guard lock{mutex};
    ctx.sleep_for(1h);
  });
  runtime.submit("t", "t").get();
  CHECK(runtime.counters().evictions == 0);
}

TEST_CASE("a step's allocations carry its task's cookie, and eviction invalidates the task's",
          "[tasks]") {
  constexpr std::size_t size = 12'345;
  std::vector<AllocationEvent> seen;
  const AllocationSink sink{[&](AllocationEvent event) {
    if (event.len == size || event.old_len == size ||
        event.operation == AllocationOperation::lifecycle) {
      seen.push_back(event);
    }
  }};
  TestRuntime runtime{{.memory_budget_bytes = 1}};
  runtime.define("t", [](Context& ctx) {
    ctx.step("allocate", [] { return std::vector<char>(size).size(); });
    ctx.sleep_for(1h);
    return current_owner().cookie;
  });
  const auto cookie = runtime.submit<std::uint64_t>("t", "t").get();
  REQUIRE(seen.size() == 4);
  for (const AllocationEvent& event : seen) CHECK(event.owner_cookie == cookie);
  CHECK(seen[0].operation == AllocationOperation::alloc);
  CHECK(seen[1].operation == AllocationOperation::free);
  CHECK(seen[2].lifecycle_disposition == LifecycleDisposition::invalidate);
  CHECK(seen[3].lifecycle_disposition == LifecycleDisposition::end);
  CHECK(seen[3].generation == 2);
}

}  // namespace perdure::test
