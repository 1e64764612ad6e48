// The choice of a grid, and the three forms of a report.

#include <algorithm>
#include <limits>
#include <random>

#include "replay/report/report.hpp"
#include "replay/source/covering_grid.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

using namespace detail;

constexpr std::uint64_t second_ns = 1'000'000'000;
constexpr auto max_ns = std::numeric_limits<std::uint64_t>::max();

Report report_of(const std::vector<CompactEvent>& events, const Grid& grid,
                 std::vector<std::string> names = {}) {
  Report report;
  report.features = compute_features(events, grid);
  report.source.entity_names = std::move(names);
  return report;
}

std::string csv_of(const Report& report) {
  std::string csv;
  write_csv(report, [&](std::string_view piece) { csv += piece; });
  return csv;
}

}  // namespace

TEST_CASE("a chosen grid has round windows and keeps what was given", "[replay]") {
  CHECK(covering_grid({}, {}) == Grid{1, 1, 1});
  CHECK(covering_grid({}, {3, second_ns - 1}) == Grid{3, 50, 20'000'000});
  CHECK(covering_grid({}, {3, second_ns}) == Grid{3, 21, 50'000'000});
  CHECK(covering_grid({}, {3, 86'000 * second_ns}) == Grid{3, 48, 1800 * second_ns});
  CHECK(covering_grid({}, {10'000'000, 999}) == Grid{10'000'000, 1, 1000});
  CHECK(covering_grid({2, 4, {}}, {3, 100 * second_ns}) == Grid{2, 4, 30 * second_ns});
  CHECK(covering_grid({{}, {}, 7}, {3, 70}) == Grid{3, 11, 7});
  CHECK(error_from([] { covering_grid({{}, {}, 1}, {1, max_ns}); }).code() == Errc::limit_exceeded);
}

TEST_CASE("a chosen grid covers any span of time in few windows", "[replay]") {
  std::mt19937_64 random{1};
  for (int shift = 0; shift < 64; ++shift) {
    for (const auto last_ns : {max_ns >> shift, random() >> shift}) {
      CAPTURE(last_ns);
      const auto grid = covering_grid({}, {1, last_ns});
      CHECK(last_ns / grid.window_size_ns + 1 == grid.n_windows);
      CHECK(grid.n_windows <= 50);
    }
  }
}

TEST_CASE("the table shows each entity and each cell with events", "[replay]") {
  const auto report =
      report_of({CompactEvent::pack(0, 0, 1500, false), CompactEvent::pack(1, 0, 500, true),
                 CompactEvent::pack(4000, 0, 4000, false), CompactEvent::pack(2000, 1, 20, false)},
                {2, 3, 2000}, {"index", "größe"});
  CHECK(to_table(report) == to_summary(report) + R"(
Entity  Events  Errors  Mean latency  Total latency  Events over time
index        3       1       2.00 ms        6.00 ms  █ ▄
größe        1       0       20.0 us        20.0 us   █

Window  Start  Entity  Events  Errors  Mean latency  Total latency
     0   0 us  index        2       1       1.00 ms        2.00 ms
     1   2 us  größe        1       0       20.0 us        20.0 us
     2   4 us  index        1       0       4.00 ms        4.00 ms
)");
}

TEST_CASE("a large grid's table keeps the heaviest rows and counts the rest", "[replay]") {
  std::vector<CompactEvent> events;
  events.reserve(3000);
  for (std::uint32_t i = 0; i < 3000; ++i) {
    events.push_back(CompactEvent::pack(i, i % 100, i == 2345 ? 7'000'000 : 1, false));
  }
  const auto table = to_table(report_of(events, {100, 3000, 1}));
  CHECK(std::ranges::count(table, '\n') < 70);
  CHECK_THAT(table, contains("Events over time\n45 ") && contains("2,345 ns  45 "));
  CHECK_THAT(table, contains("of 100 entities") && contains("of 3,000 cells"));
}

TEST_CASE("names stay text in the table, the JSON and the CSV", "[replay]") {
  const auto [name, field] = GENERATE(table<std::string, std::string>({
      {"=1+1", R"("'=1+1")"},
      {" @sum", R"("' @sum")"},
      {"-2", R"("'-2")"},
      {"a-b, \"c\"", R"("a-b, ""c""")"},
      {"\t=1\r\n", R"("\x09=1\x0d\x0a")"},
      {"\x1b[2J\xc2\x9b\xff", R"("\x1b[2J\xc2\x9b\xff")"},
  }));
  const auto report = report_of({CompactEvent{}}, {1, 1, 1}, {name});
  CHECK(csv_of(report) ==
        "window_idx,entity_id,event_count,error_count,sum_latency_us,entity_name,window_start_ns\n"
        "0,0,1,0,0," +
            field + ",0\n");
  CHECK((to_table(report) + to_json(report)).find_first_of("\x1b\x9b\xff\r\t") ==
        std::string::npos);
}

TEST_CASE("a long name is cut short in the table, and keeps its id", "[replay]") {
  const auto table = to_table(report_of({CompactEvent{}}, {1, 1, 1}, {std::string(100'000, 'x')}));
  CHECK(table.size() < 1000);
  CHECK_THAT(table, contains("xxx... (entity 0)"));
}

}  // namespace perdure::test
