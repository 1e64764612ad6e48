// `perdure trace info` and `print`, and `perdure replay` on traces, run as a user runs them.

#include <nlohmann/json.hpp>
#include <perdure/facility.hpp>
#include <perdure/trace.hpp>

#include <filesystem>
#include <sstream>

#include "cli/common/human_time.hpp"
#include "runtime/trace/events.hpp"
#include "runtime/trace/task_events.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

Outcome run_cli(Words words, std::vector<std::string> environment = {}) {
  words.insert(words.begin(), cli());
  return run(words, std::move(environment));
}

std::vector<json> json_lines(const std::string& text) {
  std::vector<json> lines;
  std::istringstream in{text};
  for (std::string line; std::getline(in, line);) lines.push_back(json::parse(line));
  return lines;
}

/// Two runs of a service. Task `a` has cookie 1, and is in both.
struct TwoRuns {
  static constexpr std::string_view odd_name = "\x1b[2J\"\n\xff";

  TwoRuns() {
    const auto step = [](const char* task, Owner owner, std::string_view name, bool fails) {
      detail::record_run_slice("flow", owner, detail::read_cycles(), detail::SliceOutcome::yielded);
      detail::record_task_step(
          task, owner, {name, 1, 1}, detail::read_cycles(),
          fails ? detail::AttemptOutcome::failed : detail::AttemptOutcome::succeeded, false, "");
    };
    {
      const TraceRecorder recorder{folder};
      step("a", {1, 1}, "charge", true);
      step("b", {2, 1}, odd_name, false);
    }
    const TraceRecorder recorder{folder};
    step("a", {1, 2}, "charge", false);
    second_thread = recorder.path() / "thread0-000000";
  }

  [[nodiscard]] std::vector<json> printed(Words options,
                                          std::vector<std::string> environment = {}) const {
    options.insert(options.begin(), {"trace", "print", folder, "--json"});
    const Outcome outcome = run_cli(options, std::move(environment));
    REQUIRE(outcome.err.empty());
    return json_lines(outcome.out);
  }

  TempDir dir;
  std::filesystem::path folder = dir / "traces";
  std::filesystem::path second_thread;
};

TEST_CASE_METHOD(TwoRuns, "print filters by task, event and time", "[replay]") {
  const auto of_task = printed({"--task", "a"});
  Words seen;
  for (const json& event : of_task) {
    seen.push_back(event["event_name"].get<std::string>() + event["fields"]["generation"].dump());
  }
  CHECK(seen == Words{"coroutine:run_slice1", "task:step1", "coroutine:run_slice2", "task:step2"});
  CHECK(of_task.at(1)["fields"]["outcome"] == "failed");
  CHECK(printed({"--event", "task:*"}).size() == 3);
  CHECK(printed({"--event", "task:step", "--event", "coroutine:run_slice", "--task", "b"}).size() ==
        2);

  const std::string from = of_task.at(1)["time"];
  const std::string to = of_task.at(3)["time"];
  const auto steps = printed({"--event", "task:step", "--from", from, "--to", to});
  REQUIRE(steps.size() == 2);
  CHECK(steps[0] == of_task[1]);
  const std::string in_tokyo =
      detail::format_time(of_task[3]["timestamp_ns"].get<std::uint64_t>() + 9 * 3'600'000'000'000);
  CHECK(printed({"--task", "a", "--from", in_tokyo.substr(0, in_tokyo.size() - 1)},
                {"TZ=Asia/Tokyo"}) == std::vector{of_task[3]});
  CHECK(printed({"--task", "a", "--from", "-1h", "--to", "1h"}) == of_task);
  CHECK(printed({"--from", "1h"}).empty());
  CHECK(printed({"--event", "task:step", "--from-ns", of_task[1]["timestamp_ns"].dump(), "--to-ns",
                 of_task[3]["timestamp_ns"].dump()}) == steps);
}

TEST_CASE("traces are numbered in the order of their starts", "[replay]") {
  const TempDir folder;
  Words recorded, listed;
  for (int i = 0; i < 8; ++i) recorded.push_back(TraceRecorder{folder.path()}.path());
  const json info = json::parse(run_cli({"trace", "info", folder.path(), "--json"}).out);
  for (const json& trace : info["traces"]) listed.push_back(trace["directory"]);
  CHECK(listed == recorded);
}

TEST_CASE_METHOD(TwoRuns, "no output is written where it would harm a trace", "[replay]") {
  const auto trace = second_thread.parent_path();
  const std::string metadata = read_file(trace / "metadata");
  const std::filesystem::path other = TraceRecorder{dir / "other"}.path();
  for (const auto& output :
       {trace / "metadata", trace / "new", folder / "metadata", other / "new"}) {
    for (const Words& command :
         {Words{"replay", folder, "--csv", output}, Words{"replay", folder, "--html", output},
          Words{"trace", "export", folder, "-o", output}}) {
      CAPTURE(command);
      const Outcome outcome = run_cli(command);
      CHECK(outcome.status == 1);
      CHECK_THAT(outcome.err, contains("cannot write"));
      CHECK(exists(output) == (output == trace / "metadata"));
    }
  }
  CHECK(read_file(trace / "metadata") == metadata);
  CHECK(run_cli({"replay", folder, "--csv", folder / "cells.csv"}).status == 0);
}

TEST_CASE("a closed trace that lacks a tracefile, or the end of one, is damaged", "[replay]") {
  const auto [removed, message] = GENERATE(table<Words, std::string>({
      {{"thread0-000001"}, "the end of its tracefile thread0 is missing"},
      {{"thread0-000000", "thread0-000001"}, ": its tracefile thread0 is missing"},
      {{"control-000001"}, "the end of its tracefile control is missing"},
      {{"lost-000000"}, ": its tracefile lost is missing"},
  }));
  const TempDir folder;
  std::filesystem::path trace;
  {
    const TraceRecorder recorder{folder.path()};
    trace = recorder.path();
    while (!exists(trace / "thread0-000001"))
      detail::record_run_slice("flow", {1, 1}, 0, detail::SliceOutcome::yielded);
    while (!exists(trace / "control-000001")) {
      for (const bool on : {false, true}) switch_trace_facility("task", on);
    }
  }
  REQUIRE(run_cli({"trace", "info", trace}).status == 0);
  for (const std::string& name : removed) REQUIRE(std::filesystem::remove(trace / name));
  const Outcome outcome = run_cli({"trace", "info", trace, "--json"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, contains(message));
  CHECK(json::parse(outcome.out)["losses"]["packets_missing"] > 0);
}

TEST_CASE_METHOD(TwoRuns, "info counts the events of each type and trace", "[replay]") {
  const json info = json::parse(run_cli({"trace", "info", folder, "--json"}).out);
  CHECK(info["event_count"] == printed({}).size());
  CHECK(info["traces"].size() == 2);
  CHECK(info["traces"][1]["pid"] == getpid());
  CHECK(info["traces"][1]["closed"] == true);

  const json steps = json::parse(
      run_cli({"trace", "info", folder, "--event", "task:step", "--task", "a", "--json"}).out);
  REQUIRE(steps["event_types"].size() == 1);
  CHECK(steps["event_types"][0]["event_count"] == 2);
  CHECK(steps["event_types"][0]["fields"]["attempt"] == "u32");
  CHECK_THAT(run_cli({"trace", "info", folder}).out,
             contains("in 2 traces") && contains("thread0"));
}

TEST_CASE_METHOD(TwoRuns, "steps and run slices are replayed by default", "[replay]") {
  const json report = json::parse(run_cli({"replay", folder, "--json", "--window", "1h30m"}).out);
  CHECK(report["event_kind"] == "run slices and steps");
  CHECK(report["events_kept"] == 6);
  CHECK(report["window_size_ns"] == 5'400'000'000'000);
  CHECK(report["entities"][1]["name"] == "charge");
  CHECK(report["entities"][1]["error_count"] == 1);

  const json last = printed({"--event", "task:step"}).back();
  const json late =
      json::parse(run_cli({"replay", folder, "--json", "--origin", last["time"]}).out);
  CHECK(late["origin_ns"] == last["timestamp_ns"]);
  CHECK(late["losses"]["before_origin"] == 5);
}

TEST_CASE_METHOD(TwoRuns, "names stay text in the terminal and in JSON", "[replay]") {
  CHECK_THAT(run_cli({"trace", "print", folder}).out, contains(R"(name="\x1b[2J\"\x0a\xff")"));
  const std::string line = run_cli({"trace", "print", folder, "--task", "b", "--json"}).out;
  CHECK_THAT(line, contains(R"("name":"\u001b[2J\"\n\ufffd")"));
}

TEST_CASE_METHOD(TwoRuns, "each command reports losses, and damage after the rest", "[replay]") {
  Words command = GENERATE(Words{"trace", "info"}, Words{"trace", "print"}, Words{"replay"});
  CAPTURE(command);
  command.push_back(folder);
  std::string bytes = read_file(second_thread);
  bytes.at(88 + 72) = 42;  // The second packet's count of lost events.
  write_file(second_thread, bytes);
  const Outcome lossy = run_cli(command);
  CHECK(lossy.status == 0);
  CHECK_THAT(lossy.out + lossy.err, contains("42 events") && contains("lost while recording"));

  std::filesystem::resize_file(second_thread, 100);
  const Outcome damaged = run_cli(command);
  CHECK(damaged.status == 1);
  CHECK_THAT(damaged.out, contains(command[0] == "replay" ? "charge" : "task:step"));
  CHECK_THAT(damaged.err, contains(second_thread.string() + "\" at offset 88"));
}

TEST_CASE_METHOD(TwoRuns, "a wrong filter is told what would be right", "[replay]") {
  auto [options, status, message] = GENERATE(table<Words, int, std::string>({
      {{"--event", "step"}, 1, "task:step, "},
      {{"--task", "c"}, 1, "the tasks include: a, b"},
      {{"--from", "2s", "--to", "1s"}, 1, "after --to"},
      {{"--from", "90"}, 2, "such as 250ms"},
      {{"--from", "1s", "--from-ns", "5"}, 2, "excludes"},
      {{"--to-ns", "-5"}, 2, "whole number"},
      {{"--to", "2026-02-30"}, 2, "ISO 8601"},
  }));
  options.insert(options.begin(), {"trace", "print", folder});
  const Outcome outcome = run_cli(options);
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, contains(message));
  CHECK(outcome.out.empty());
}

TEST_CASE("LTTng's trace gives the published totals, from any parent folder", "[replay]") {
  const auto fixture = fixtures_dir() / "lttng/requests";
  SKIP_UNLESS(exists(fixture), "the LTTng fixture is absent");
  const json expected = json::parse(read_file(fixture / "expected.json"));
  const TempDir session;
  create_directories(session / "ust/uid/1000");
  copy(fixture / "trace", session / "ust/uid/1000/64-bit",
       std::filesystem::copy_options::recursive);

  for (const auto& folder : {fixture / "trace", fixture, session.path()}) {
    const json report = json::parse(
        run_cli({"replay", folder, "--json", "--event", expected["event_name"], "--entity",
                 "customer_id", "--latency-us", "latency_us", "--error", "error_code"})
            .out);
    CHECK(report["events_kept"] == expected["event_count"]);
    CHECK(report["origin_ns"] == expected["first_timestamp_ns"]);
    CHECK(report["totals"]["error_count"] == expected["error_count"]);
    CHECK(report["totals"]["sum_latency_us"] == expected["latency_sum_us"]);
    json entities;
    for (const json& entity : report["entities"]) {
      entities[entity["name"].get<std::string>()] = {{"event_count", entity["event_count"]},
                                                     {"error_count", entity["error_count"]},
                                                     {"latency_sum_us", entity["sum_latency_us"]}};
    }
    CHECK(entities == expected["entities"]);
  }
  const json info = json::parse(run_cli({"trace", "info", fixture, "--json"}).out);
  for (const char* key : {"event_count", "first_timestamp_ns", "last_timestamp_ns"}) {
    CHECK(info[key] == expected[key]);
  }
  CHECK_THAT(run_cli({"replay", fixture}).err, contains("they have: storefront:request_done"));
  CHECK_THAT(run_cli({"replay", fixture, "--event", "*", "--entity", "user"}).err,
             contains("customer_id, route, phase_us[0], latency_us, error_code"));
}

TEST_CASE("durations are read as people write them, and printed exactly", "[replay]") {
  using namespace std::chrono_literals;
  const auto [text, duration, shortest] =
      GENERATE(table<std::string, std::chrono::nanoseconds, std::string>({
          {"250ms", 250ms, "250ms"},
          {"1h30m", 90min, "1h30m"},
          {" 1.5 hours\r\n", 90min, "1h30m"},
          {"1w 1.000000001s", 168h + 1s + 1ns, "7d1.000000001s"},
          {".5\u00b5s", 500ns, "500ns"},
          {"0", 0s, "0s"},
      }));
  CHECK(std::cmp_equal(detail::parse_duration(text), duration.count()));
  CHECK(detail::format_duration(duration.count()) == shortest);
}

TEST_CASE("times are read in the forms of ISO 8601", "[replay]") {
  const std::string text =
      GENERATE("2026-03-01T00:00:00Z", "2026-03-01 01:00+01:00", "20260301T000000Z",
               "2026-02-28T19:00:00,000-0500", "2026-03-01 00:00:00 UTC");
  CHECK(detail::parse_time(text) == 1'772'323'200'000'000'000);  // From date(1).
}

TEST_CASE("what is no duration or time is refused", "[replay]") {
  for (const char* text : {"", "5", "-1s", "1.5ns", "1..5s", "1h30", "5 parsecs", "300000w"}) {
    CHECK_THAT(error_from([&] { detail::parse_duration(text); }).what(), contains("a duration"));
  }
  for (const char* text : {"", "09:30", "03/01/2026", "2026-13-01", "1969-12-30", "9999-01-01"}) {
    CHECK_THAT(error_from([&] { detail::parse_time(text); }).what(), contains("time"));
  }
  CHECK_THAT(run_cli({"replay", ".", "--origin", "2026-10-25 02:30"}, {"TZ=Europe/Berlin"}).err,
             contains("skips or repeats"));
}

}  // namespace
}  // namespace perdure::test
