// `perdure trace steps`, and what every trace tool does with a trace that has gaps.

#include <algorithm>
#include <random>
#include <thread>

#include "replay/analysis/latencies.hpp"
#include "tests/analysis/tools.hpp"
#include "tests/support/no_file_space.hpp"

namespace perdure::test {

TEST_CASE("a percentile is a real duration less than 1/256 above the exact one", "[analysis]") {
  const auto seed = GENERATE(range(0U, 16U));
  CAPTURE(seed);
  std::mt19937_64 random{seed};
  std::vector<std::uint64_t> durations(1 + random() % (seed < 4 ? 5 : 5000));
  detail::Latencies latencies;
  for (std::uint64_t& duration : durations) {
    duration = random() >> (seed % 2 == 0 ? random() % 64 : 44);
    latencies.add(duration);
  }
  std::ranges::sort(durations);
  for (const std::uint64_t per_mille : {500, 900, 990, 1000}) {
    std::size_t rank = 1;
    while (rank * 1000 < durations.size() * per_mille) ++rank;
    const std::uint64_t exact = durations[rank - 1];
    const std::uint64_t found = latencies.percentile_ns(per_mille);
    CHECK(std::ranges::binary_search(durations, found));
    CHECK(found >= exact);
    CHECK(found - exact <= exact / 256);
  }
  CHECK(latencies.percentile_ns(1000) == durations.back());
}

TEST_CASE("trace steps counts attempts by name, across a kill", "[analysis]") {
  const TempDir folder;
  record_shop(folder.path());
  std::map<std::string, json> steps;
  const json report = tool_json("steps", folder.path());
  for (const json& step : report.at("steps")) steps[step.at("name")] = step;
  REQUIRE(steps.size() == 3);

  const auto counts = [&](const std::string& name) {
    json& step = steps.at(name);
    return json{step["attempts"], step["failures"], step["timeouts"], step["retried"],
                step["unfinished"]};
  };
  CHECK(counts("charge") == json{2, 1, 1, 1, 0});
  CHECK(counts("ship") == json{1, 0, 0, 0, 1});
  CHECK(counts("\x1b[2J\"</script>\n\uFFFD") == json{1, 1, 0, 0, 0});
  CHECK(steps["charge"]["max_ns"] >= 19'000'000);
  CHECK(steps["charge"]["slowest"]["task"] == "order-1");
  CHECK(steps["charge"]["last_failure"]["error"] == "too slow");

  CHECK_THAT(tool_output("steps", folder.path()),
             contains("4 ended, of which 2 failed; 1 unfinished") &&
                 contains(R"(\x1b[2J"</script>\x0a\xff  )"));
  CHECK_THAT(tool_output("steps", folder.path(), {"--top", "1"}), contains("Shown: 1 of 3 names"));
}

TEST_CASE("an attempt that ends after --to is not taken for an unfinished one", "[analysis]") {
  const TempDir folder;
  record_shop(folder.path());
  const json timeline = tool_json("steps", folder.path(), {"--task", "order-1"}).at("timeline");
  const json& slow = timeline.at(3);
  REQUIRE(slow.at("duration_ns") >= 19'000'000);
  const std::uint64_t during_ns = slow.at("timestamp_ns").get<std::uint64_t>() - 5'000'000;
  const json steps =
      tool_json("steps", folder.path(), {"--to-ns", std::to_string(during_ns)}).at("steps");
  CHECK(column(steps, "attempts") == json::array({1}));
  CHECK(column(steps, "unfinished") == json::array({0}));
}

TEST_CASE("an attempt whose end fell in a gap is not taken for an unfinished one", "[analysis]") {
  using namespace detail;
  const bool disk_is_full = GENERATE(false, true);
  CAPTURE(disk_is_full);
  const TempDir folder;
  {
    const TraceRecorder recorder{folder.path(), {.max_bytes = 1 << 20}};
    const auto fill = [](int slices) {
      for (int i = 0; i < slices; ++i)
        record_run_slice(std::string(1000, 'x'), {2, 1}, 0, SliceOutcome::yielded);
    };
    fill(1);
    std::thread{[] { record_task_step_started("t", {1, 1}, {"early", 1, 1}); }}.join();
    {
      std::optional<NoFileSpace> full;
      if (disk_is_full) full.emplace();
      fill(20);
      record_task_step("t", {1, 1}, {"early", 1, 1}, 0, AttemptOutcome::failed, false,
                       std::string(2000, 'x'));
    }
    if (!disk_is_full) fill(2000);
    for (std::uint64_t lost = 0;
         std::exchange(lost, recorder.events_lost()) != recorder.events_lost(); fill(1)) {
      usleep(20'000);
    }
    usleep(1000);
    record_task_step_started("t", {1, 1}, {"late", 2, 1});
  }
  const json steps = tool_json("steps", folder.path()).at("steps");
  CHECK(column(steps, "name") == json::array({"early", "late"}));
  CHECK(column(steps, "ends_lost") == json::parse("[1,0]"));
  CHECK(column(steps, "unfinished") == json{0, 1});
  CHECK_THAT(tool_output("steps", folder.path()), contains("1 unfinished; 1 lost their end"));
  CHECK_THAT(tool_output("steps", folder.path(), {"--task", "t"}), contains("lost its end"));
  CHECK_THAT(tool_output("export", folder.path(), {"--task", "t"}),
             contains(R"x("ph":"i","name":"early (end lost)")x") && contains("late (unfinished)"));
}

TEST_CASE("a task's timeline goes on across a restart", "[analysis]") {
  const TempDir folder;
  record_shop(folder.path());
  const json timeline = tool_json("steps", folder.path(), {"--task", "order-1"}).at("timeline");
  const json expected{"submitted as fulfil",
                      "started",
                      "step charge, attempt 1, timed out, will retry: too slow",
                      "step charge, attempt 2, succeeded",
                      "snapshot, 4,096 bytes",
                      "step ship, attempt 1, unfinished",
                      "-- the trace stops here: the process was killed, or is still running",
                      "recovered from the start, with 3 journal entries: new build",
                      "step ship, attempt 1, succeeded",
                      "timer set for 2023-11-14T22:13:20.000Z",
                      "signal approved received",
                      "ended: succeeded"};
  CHECK(column(timeline, "text") == expected);
  CHECK(column(timeline, "generation") == json{0, 1, 1, 1, 1, 1, 0, 2, 2, 2, 2, 2});
  CHECK(timeline.back().at("pid") == getpid());

  const std::string text = tool_output("steps", folder.path(), {"--task", "order-1"});
  for (const json& line : expected) CHECK_THAT(text, contains(line.get<std::string>() + '\n'));
  CHECK_THAT(tool_output("steps", folder.path(), {"--task", hostile_name}), contains("\\x1b[2J"));

  const Outcome unknown = trace_tool("steps", folder.path(), {"--task", "order-2"});
  CHECK(unknown.status == 1);
  CHECK(unknown.out.empty());
  CHECK_THAT(unknown.err, contains("order-1"));
}

TEST_CASE("every tool reports lost events, and shows what it can of a damaged trace",
          "[analysis]") {
  const TempDir folder;
  std::filesystem::path trace;
  {
    const TraceRecorder recorder{folder.path()};
    trace = recorder.path();
    for (std::uint64_t step = 0; step < 2000; ++step) record_attempt("t", {1, 1}, {"s", step, 1});
  }
  REQUIRE(remove(trace / "thread0-000001"));
  const std::vector<std::vector<std::string>> commands{
      {"steps"}, {"steps", "--task", "t"}, {"allocs"}, {"export"}};
  const auto run_tool = [&](std::vector<std::string> words, bool as_json) {
    if (as_json && words.front() != "export") words.emplace_back("--json");
    return trace_tool(words.front(), trace, {words.begin() + 1, words.end()});
  };
  const auto facts = [](const Outcome& outcome) {
    const json all = json::parse(outcome.out);
    return all.value("otherData", all);
  };

  for (const auto& command : commands) {
    CAPTURE(command);
    const Outcome text = run_tool(command, false);
    CHECK(text.status == 0);
    CHECK_THAT(text.out, contains("missing"));
    CHECK(facts(run_tool(command, true))["losses"]["packets_missing"] > 0);
  }

  const auto damaged = trace / "thread0-000002";
  resize_file(damaged, file_size(damaged) / 2);
  for (const auto& command : commands) {
    CAPTURE(command);
    const Outcome text = run_tool(command, false);
    CHECK(text.status == 1);
    CHECK_THAT(text.out, contains("parts are damaged"));
    CHECK_THAT(text.err, contains("thread0-000002") && contains("offset"));
    CHECK_THAT(facts(run_tool(command, true))["damage"].dump(), contains("thread0-000002"));
  }
  CHECK(json::parse(run_tool({"steps"}, true).out)["steps"][0]["attempts"] > 100);

  CHECK(run({cli(), "replay", trace, "--html", folder / "page.html"}).status == 1);
  CHECK_THAT(read_file(folder / "page.html"), contains("Parts are damaged"));
}

}  // namespace perdure::test
