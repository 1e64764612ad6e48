// `perdure trace export`.

#include <perdure/facility.hpp>

#include <algorithm>
#include <map>
#include <random>

#include "tests/analysis/tools.hpp"

namespace perdure::test {
namespace {

struct Query {
  std::string_view task;
  std::int64_t duration_ns;
};
PERDURE_TRACE_STRUCT(Query, task, duration_ns);

struct Restart {
  std::uint32_t task;
};
PERDURE_TRACE_STRUCT(Restart, task);

/// The names of the events on each "group/lane", after checking what viewers require: that lanes
/// are named, that no id is used twice, and that the slices of a lane do not overlap.
std::map<std::string, json> lanes_of(const json& exported) {
  std::map<int, std::string> names;
  std::map<int, double> busy_until;
  std::map<std::string, json> lanes;
  for (const json& event : exported.at("traceEvents")) {
    CAPTURE(event);
    const int lane = event.at("tid");
    if (event.at("ph") == "M") {
      if (event.at("name") != "thread_sort_index")
        REQUIRE(names.emplace(lane, event.at("args").at("name")).second);
      continue;
    }
    const double start = event.at("ts");
    REQUIRE(start >= 0);
    if (event.at("ph") == "X") {
      REQUIRE(start >= busy_until[lane]);
      busy_until[lane] = start + event.at("dur").get<double>();
    }
    const bool is_global = event.value("s", "") == "g";
    lanes[is_global ? "global" : names.at(event.at("pid")) + '/' + names.at(lane)].push_back(
        event.at("name"));
  }
  return lanes;
}

}  // namespace

TEST_CASE("an export has one track for a task, across a restart", "[analysis]") {
  const TempDir folder;
  record_shop(folder / "traces");
  CHECK(tool_output("export", folder / "traces", {"--output", folder / "shop.json"}).empty());
  auto lanes = lanes_of(json::parse(read_file(folder / "shop.json")));
  CHECK(lanes["tasks: fulfil/order-1"] == json{"submitted", "recovered", "charge (failed)",
                                               "charge", "snapshot", "ship (unfinished)", "run",
                                               "ship", "timer", "signal approved", "ended"});
  CHECK(lanes["tasks: fulfil/order-1 (2)"] == json::array({"recovered"}));
  CHECK(lanes[R"(tasks/\x1b[2J"</script>\x0a\xff)"].size() == 1);
  CHECK_THAT(lanes["global"].dump(), contains("was killed"));

  lanes = lanes_of(tool_json("export", folder / "traces",
                             {"--task", "order-1", "--event", "task:step_started"}));
  CHECK(lanes["tasks: fulfil/order-1"] ==
        json{"charge (failed)", "charge", "ship (unfinished)", "ship"});

  const auto trace = std::filesystem::directory_iterator { folder / "traces" } -> path();
  CHECK(trace_tool("export", folder / "traces", {"-o", trace / "metadata"}).status == 1);
  CHECK(tool_json("export", trace).contains("traceEvents"));
}

TEST_CASE("parallel steps are all exported, on lanes where none overlap", "[analysis]") {
  using namespace detail;
  const TempDir folder;
  constexpr std::size_t steps = 300;
  {
    const TraceRecorder recorder{folder.path()};
    std::mt19937 random{7};
    std::vector<std::pair<std::uint64_t, std::uint64_t>> running;
    for (std::uint64_t started = 0; started < steps || !running.empty();) {
      if (started < steps && (running.size() < 3 || (running.size() < 8 && random() % 2 == 0))) {
        record_task_step_started("fan", {1, 1}, {"part", ++started, 1});
        running.emplace_back(started, read_cycles());
        continue;
      }
      std::swap(running[random() % running.size()], running.back());
      record_task_step("fan", {1, 1}, {"part", running.back().first, 1}, running.back().second,
                       AttemptOutcome::succeeded, false, "");
      running.pop_back();
    }
  }
  const auto lanes = lanes_of(tool_json("export", folder.path(), {"--task", "fan"}));
  std::size_t exported = 0;
  for (const auto& [lane, names] : lanes)
    exported += std::count(names.begin(), names.end(), "part");
  CHECK(exported == steps);
  CHECK(lanes.size() >= 3);
  CHECK(lanes.size() <= 24);
}

TEST_CASE("a service's events are exported, and impossible durations are counted", "[analysis]") {
  const TempDir folder;
  {
    const TraceRecorder recorder{folder.path()};
    const TraceFacility<Query, Restart> database{"database", "query", "restart"};
    for (const std::int64_t duration_ns : {INT64_C(1500), INT64_C(-1), INT64_MIN, INT64_MAX})
      database.record(Query{"report", duration_ns});
    database.record(Restart{7});
  }
  const json exported = tool_json("export", folder.path(), {"--event", "database:*"});
  CHECK(exported["otherData"]["losses"]["latency_negative"] == 2);
  CHECK(exported["otherData"]["losses"]["latency_too_large"] == 1);
  json durations;
  for (const json& event : exported["traceEvents"]) {
    if (event["name"] == "database:query") durations.push_back(event.value("dur", json{}));
  }
  CHECK(durations == json{1.5, nullptr, nullptr, nullptr});

  auto lanes = lanes_of(exported);
  const std::string pid = std::to_string(getpid());
  CHECK(lanes["tasks/report"].size() == 4);
  CHECK(lanes["process " + pid + "/thread " + pid] == json::array({"database:restart"}));
  CHECK(lanes["global"].size() == 2);
}

}  // namespace perdure::test
