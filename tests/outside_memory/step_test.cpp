#include <any>
#include <functional>
#include <latch>
#include <map>

#include "tests/tasks/support.hpp"

namespace perdure::test {
namespace {

constexpr std::string_view tasks_text = "a text that lies in the task's own heap";
using Reader = std::function<std::string()>;

StepOptions one_short_attempt() {
  return {.name = "slow", .retry = {.max_attempts = 1}, .timeout = 20ms};
}

/// A function whose way to `text` starts outside its own bytes.
Reader hidden_reader(int way, const std::string& text) {
  const std::string_view view = text;
  if (way == 0) return [&text] { return text; };
  if (way == 1) return [parts = std::vector{view}] { return std::string{parts[0]}; };
  if (way == 2) {
    return [rows = std::map<int, std::vector<const char*>>{{1, {text.data()}}}] {
      return std::string{rows.at(1)[0]};
    };
  }
  return [any = std::any{view}] { return std::string{std::any_cast<std::string_view>(any)}; };
}

TEST_CASE("a task does not leave a step behind that reads its memory by any way", "[memory]") {
  const int way = GENERATE(0, 1, 2, 3);
  const std::string ending = GENERATE("timeout", "race", "exception");
  CAPTURE(way, ending);
  const TempDir folder;
  Notes notes;
  Runtime runtime{{.store = sqlite(folder / "db")}};
  runtime.provide(notes);
  runtime.define("t", [](Context& ctx, int how, const std::string& end) {
    try {
      const std::string text{tasks_text};
      // A vector, so that even a small function's target is outside the step's own bytes.
      const auto slow = [readers = std::vector{hidden_reader(how, text)}] {
        note("started");
        while (!step_cancelled()) std::this_thread::sleep_for(1ms);
        std::this_thread::sleep_for(30ms);
        note(readers[0]());
      };
      if (end == "timeout") ctx.step(one_short_attempt(), slow);
      const auto future = ctx.start_step("slow", slow);
      const auto go = ctx.start_step("go", [] {
        while (!service<Notes>().has("started")) std::this_thread::sleep_for(1ms);
      });
      end == "race" ? ctx.wait_any(future, go) : ctx.wait_any(go);
      if (end == "exception") throw std::runtime_error{"the scope ends"};
    } catch (const std::runtime_error&) {
    }
    ctx.step("after", note, "after");
  });
  runtime.start();
  runtime.submit("t", "t", way, ending).get();
  CHECK(notes.all() == Texts{"started", std::string{tasks_text}, "after"});
}

TEST_CASE("a step whose captures own their values still times out at once", "[memory]") {
  const TempDir folder;
  // The step may outlive the runtime.
  static std::latch released{1};
  Runtime runtime{{.store = sqlite(folder / "db")}};
  runtime.define("t", [](Context& ctx) {
    const std::string text{tasks_text};
    // The copies of this step leave the task's addresses in the process heap's free blocks.
    ctx.step("borrows", [views = std::vector<std::string_view>(4, text)] { return views.size(); });
    const Reader reader = [text] { return std::string{text}; };
    ctx.step(one_short_attempt(), [texts = Texts{"a", "b"}, reader] {
      released.wait();
      return texts[0] + reader();
    });
  });
  runtime.start();
  const auto task = runtime.submit("t", "t");
  const bool has_ended = task.wait_for(1min);
  released.count_down();
  REQUIRE(has_ended);
  CHECK_THAT(error_from([&] { task.get(); }).what(), contains("timed out"));
}

TEST_CASE("a timeout waits for a callback that reads the task's memory, and for no other",
          "[memory]") {
  const bool borrows = GENERATE(false, true);
  CAPTURE(borrows);
  const TempDir folder;
  Notes notes;
  Reader callback;
  Runtime runtime{{.store = sqlite(folder / "db")}};
  runtime.provide(notes);
  runtime.provide(callback);
  runtime.define("t", [](Context& ctx, bool lends) {
    const std::string text{tasks_text};
    const auto call = [&](const Completion<>& done) {
      if (lends) {
        service<Reader>() = [done, parts = std::vector<std::string_view>{text}] {
          return done.cancelled() ? std::string{parts[0]} : "";
        };
      } else {
        service<Reader>() = [done, copy = text] { return done.cancelled() ? copy : ""; };
      }
      note("called");
    };
    ctx.start_async_step(one_short_attempt(), call).get();
  });
  runtime.start();
  const auto task = runtime.submit("t", "t", borrows);
  eventually([&] { return notes.has("called") && !callback().empty(); });
  REQUIRE(task.wait_for(borrows ? 100ms : 1min) == !borrows);
  CHECK(callback() == tasks_text);
  callback = nullptr;
  CHECK_THAT(error_from([&] { task.get(); }).what(), contains("timed out"));
}

TEST_CASE("a finished step that is only now seen to refer to its task does not diverge",
          "[memory]") {
  static bool refers = false;
  TestRuntime runtime{{.memory_budget_bytes = 1}};
  runtime.define("t", [](Context& ctx) {
    const std::string text{tasks_text};
    static_cast<void>(ctx.start_step(
        {.name = "dropped", .arguments_may_change = true},
        [parts = std::vector{refers ? text.data() : nullptr}] { return parts.size(); }));
    ctx.sleep_for(1h);
    return 7;
  });
  const auto task = runtime.submit<int>("t", "t");
  runtime.advance(1min);
  refers = true;
  CHECK(task.get() == 7);
  CHECK(runtime.counters().recoveries_from_journal == 1);
}

}  // namespace
}  // namespace perdure::test
