// Coroutines and tasks that use the executable's variables.

#include <perdure/coroutine.hpp>
#include <perdure/process_state.hpp>
#include <perdure/testing.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <random>
#include <sstream>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"

namespace perdure::test {
namespace {

using namespace std::chrono_literals;
using Numbers = Coroutine<long>;

/// Moves a case to a new process at every yield, and has the output of them all.
Outcome hop(const std::filesystem::path& build, const std::string& name) {
  constexpr int suspended = 10;
  const TempDir folder;
  std::string output;
  Outcome step;
  do {
    step = run({build, "step", name, folder / "snap"});
    output += step.out;
  } while (step.status == suspended);
  step.out = output;
  return step;
}

/// Calls `check(name, variable)` for each case. The variable is "-" for a safe one.
template <class Check>
void for_each_case(const std::filesystem::path& build, Check check) {
  std::istringstream list{run({build, "list"}).out};
  int count = 0;
  for (std::string name, variable; list >> name >> variable; ++count) {
    CAPTURE(build, name);
    check(name, variable);
  }
  CHECK(count > 25);
}

void check_resumes_rightly(const std::filesystem::path& build, const std::string& name) {
  const Outcome moved = hop(build, name);
  if (is_for_sanitizers_heap(moved.err)) return;
  CAPTURE(moved.err);
  CHECK(moved.status == 0);
  CHECK(moved.out == run({build, "whole", name}).out);
}

template <class AnyCoroutine>
std::string refusal_of(const AnyCoroutine& numbers) {
  try {
    static_cast<void>(numbers.snapshot());
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

long shared_total = 0;
void use_total(Yield<long>& yield, bool writes) {
  for (;;) {
    if (writes) ++shared_total;
    yield(long{shared_total});
  }
}

int draw() {
  static std::minstd_rand generator{7};
  return static_cast<int>(generator() % 1000);
}

int draw_twice(Context& ctx) {
  const int first = draw();
  ctx.sleep_for(1h);
  return first * 1000 + draw();
}

struct Events {
  std::vector<std::string> unsafe;

  RuntimeOptions evicting_options() {
    return {.memory_budget_bytes = 1, .on_event = [this](const RuntimeEvent& event) {
              if (event.kind == RuntimeEvent::Kind::unsafe_state) unsafe.push_back(event.detail);
            }};
  }
};

}  // namespace

TEST_CASE("a coroutine that uses variables is right, or is refused by name", "[variables]") {
  for (const auto& build : builds_of("variable-cases")) {
    for_each_case(build, [&](const std::string& name, const std::string& variable) {
      if (variable == "-") return check_resumes_rightly(build, name);
      const std::string error = hop(build, name).err;
      CHECK_THAT(error, contains("cannot snapshot"));
      CHECK_THAT(error, contains(variable + "` and may read it again"));
    });
  }
}

TEST_CASE("a stripped program is refused for the same variables", "[variables]") {
  const TempDir folder;
  const std::filesystem::path stripped = folder / "stripped";
  REQUIRE(run({"strip", "-o", stripped, builds_of("variable-cases").back()}).status == 0);
  for_each_case(stripped, [&](const std::string& name, const std::string& variable) {
    if (variable != "-") CHECK_THAT(hop(stripped, name).err, contains("this stripped executable"));
  });
  for (const char* name : {"stream_format", "set_up_by_main", "declared_statics"}) {
    CAPTURE(name);
    check_resumes_rightly(stripped, name);
  }
}

TEST_CASE("only the coroutine that changed a variable is refused for it", "[variables]") {
  Numbers reader{use_total, false};
  Numbers writer{use_total, true};
  for (int round = 0; round < 3; ++round) {
    reader.next();
    writer.next();
  }
  CHECK(refusal_of(reader) == "");
  CHECK_THAT(refusal_of(writer), contains("shared_total`"));
}

TEST_CASE("a thread's change between two stretches is not laid to the coroutine", "[variables]") {
  Numbers reader{use_total, false};
  reader.next();
  std::thread{[] { shared_total += 5; }}.join();
  reader.next();
  CHECK(refusal_of(reader) == "");
}

TEST_CASE("a function that is sent to a coroutine counts as its code", "[variables]") {
  static long sent_calls = 0;
  struct Orders {
    std::vector<std::function<long()>> all;
  };
  Coroutine<long, Orders> worker{[](Yield<long, Orders>& yield) {
    for (long sum = 0;;) {
      for (const auto& order : yield(long{sum}).all) sum += order();
    }
  }};
  worker.next();
  worker.send({{[] { return 1L; }}});
  worker.next();
  CHECK(refusal_of(worker) == "");
  worker.send({{[] { return ++sent_calls; }}});
  worker.next();
  CHECK_THAT(refusal_of(worker), contains("sent_calls`"));
}

TEST_CASE("a callback that is stored after a coroutine began counts as its code", "[variables]") {
  static long late_calls = 0;
  static std::vector<long (*)()> callbacks;
  callbacks.clear();
  Numbers numbers{[](Yield<long>& yield) {
    for (;;) yield(callbacks.empty() ? 0 : callbacks[0]());
  }};
  numbers.next();
  CHECK(refusal_of(numbers) == "");
  callbacks.push_back([] { return ++late_calls; });
  numbers.next();
  CHECK_THAT(refusal_of(numbers), contains("late_calls`"));
}

TEST_CASE("what a freed block held does not pass for a variable's pointer", "[variables]") {
  struct Settings {
    long rate = 2;
    std::optional<std::array<long, 6>> limits;
    Settings() {}  // NOLINT(modernize-use-equals-default): that would let it be zeroed.
  };
  static std::unique_ptr<Settings> settings;
  static void (*volatile consult)(Settings*) = [](Settings*) {};
  const auto bystander = std::make_unique<long>(0);
  {
    const auto stale = std::make_unique<volatile std::uintptr_t[]>(sizeof(Settings) / sizeof(long));
    for (std::size_t i = 0; i < sizeof(Settings) / sizeof(long); ++i)
      stale[i] = reinterpret_cast<std::uintptr_t>(bystander.get());
  }
  settings = std::make_unique<Settings>();

  static std::atomic<std::uintptr_t> hidden;
  hidden = ~reinterpret_cast<std::uintptr_t>(bystander.get());
  Numbers numbers{[](Yield<long>& yield) {
    consult(settings.get());
    ++*reinterpret_cast<long*>(~hidden);
    yield(long{settings->rate});
  }};
  numbers.next();
  CHECK(*bystander == 1);
  CHECK(refusal_of(numbers) == "");
}

TEST_CASE("a change from before an unchecked snapshot still refuses a later one", "[variables]") {
  const Snapshot snapshot = [] {
    Numbers writer{use_total, true};
    writer.next();
    return writer.snapshot({.checks = false});
  }();
  CHECK_THAT(refusal_of(Numbers::resume(snapshot)), contains("shared_total`"));
}

TEST_CASE("a coroutine is not rewound to before its own change", "[variables]") {
  static long steps = 0;
  const Snapshot snapshot = [] {
    Numbers numbers{[](Yield<long>& yield) {
      yield(0);
      yield(long{++steps});
    }};
    numbers.next();
    Snapshot before = numbers.snapshot();
    numbers.next();
    return before;
  }();
  CHECK_THROWS_WITH(Numbers::resume(snapshot), contains("steps`, which a coroutine has changed"));
}

TEST_CASE("a variable that is declared after its refusal is let through", "[variables]") {
  static long cached = 0;
  Numbers numbers{[](Yield<long>& yield) { yield(long{++cached}); }};
  numbers.next();
  CHECK_THAT(refusal_of(numbers), contains("cached`"));
  process_variable(cached);
  CHECK(refusal_of(numbers) == "");
}

TEST_CASE("a task that changes a variable is reported, and is not evicted", "[variables]") {
  Events events;
  TestRuntime runtime{events.evicting_options()};
  runtime.define("t", draw_twice);
  runtime.submit<int>("t", "first").get();
  CHECK(runtime.counters().evictions == 0);
  CHECK(runtime.counters().recoveries_from_journal == 0);
  REQUIRE(events.unsafe.size() == 1);
  CHECK_THAT(events.unsafe[0], contains("draw()::generator`"));
}

TEST_CASE("a task that never waits is reported at its end", "[variables]") {
  Events events;
  TestRuntime runtime{events.evicting_options()};
  runtime.define("t", [](Context&) { return draw(); });
  runtime.submit<int>("t", "first").get();
  CHECK(events.unsafe.size() == 1);
}

TEST_CASE("a task may count, log, and leave its variables to its steps", "[variables]") {
  static std::atomic<int> begun;
  Events events;
  TestRuntime runtime{events.evicting_options()};
  runtime.define("t", [](Context& ctx) {
    ++begun;
    std::clog << "" << std::flush;
    const int first = ctx.step("draw", draw);
    ctx.sleep_for(1h);
    return first + ctx.step("draw again", [] { return draw(); });
  });
  runtime.submit<int>("t", "first").get();
  CHECK(begun == 1);
  CHECK(runtime.counters().evictions != 0);
  CHECK(events.unsafe.empty());
}

TEST_CASE("the crash sweep fails a task that changes a variable", "[variables]") {
  static int runs = 0;
  // Its result is the same in every run, so no comparison would tell.
  const SweepReport report = crash_sweep([](TestRuntime& runtime) {
    runtime.define("t", [](Context&) { return ++runs > 0; });
    runtime.submit<bool>("t", "first").get();
  });
  REQUIRE(report.differences.size() == 1);
  CHECK_THAT(report.differences[0], contains("runs` and may read it again"));
}

}  // namespace perdure::test
