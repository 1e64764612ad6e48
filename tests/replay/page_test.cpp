// The HTML report, in a real browser.

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "replay/report/report.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

using nlohmann::json;

std::string page_of(const detail::Report& report, std::string_view input = "traces") {
  std::string page;
  write_html(report, input, [&](std::string_view piece) { page += piece; });
  return page;
}

/// What the JavaScript function `scenario` returns, given the user of page_driver.js.
json seen_in_browser(const std::string& page, const std::string& scenario) {
  const TempDir folder;
  write_file(folder / "page.html", page + "<script>" +
                                       read_file(source_dir() / "tests/replay/page_driver.js") +
                                       "drive(" + scenario + ");</script>");
  std::vector<std::string> command{"chromium",
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--disable-sync",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--no-first-run",
                                   "--window-size=1280,1000",
                                   "--user-data-dir=" + (folder / "profile").string(),
                                   "--dump-dom",
                                   folder / "page.html"};
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  const auto outcome = run(command);
  INFO(outcome.err << outcome.out.substr(0, 1000));
  REQUIRE(outcome.status == 0);
  const auto begin = outcome.out.find('{');
  auto seen = json::parse(outcome.out.substr(begin, outcome.out.rfind('}') + 1 - begin));
  REQUIRE(seen.value("error", "").empty());
  return seen;
}

bool has_chromium() { return run({"sh", "-c", "command -v chromium"}).status == 0; }

const json darkest{62, 10, 80, 255};
const json palest{255, 244, 205, 255};

}  // namespace

TEST_CASE("the page shows each metric, a cell's values, and names as text", "[replay]") {
  SKIP_UNLESS(has_chromium(), "chromium is not installed");
  const std::string hostile = "</script><!--<script><img src=x onerror=\"document.title=1\">&amp;";
  constexpr std::uint64_t window_ns = 250'000'000;
  const std::vector events{CompactEvent::pack(0, 0, 100, false),
                           CompactEvent::pack(1, 0, 200, false),
                           CompactEvent::pack(2, 0, 300, false),
                           CompactEvent::pack(window_ns, 2, 1000, true),
                           CompactEvent::pack(window_ns, 2, 2000, false),
                           CompactEvent::pack(3 * window_ns, 0, 7'000'000, false),
                           CompactEvent::pack(4 * window_ns, 0, 1, false)};
  detail::Report report;
  report.features = compute_features(events, {3, 4, window_ns});
  report.source = {.event_kind = "steps",
                   .origin_ns = 1'700'000'000'000'000'000,
                   .entity_names = {"charge\x1b\xff", "idle", hostile},
                   .losses = {{"lost", "events were lost", 1200}, {"other", "never", 0}}};

  auto seen = seen_in_browser(page_of(report, hostile), R"((user) => {
    const seen = {
      head: user.texts('title, h1, #subtitle, #warnings li'),
      names: user.texts('#names div'),
      axis: user.texts('#axis-caption, #axis div'),
      cell: user.hover(0.3, 0.75),
      empty: user.hover(0.6, 0.25),
      intruders: user.texts('img').length,
    };
    for (const metric of ['count', 'errors', 'latency']) {
      user.click(`#metric-${metric}`);
      seen[metric] = {
        worst: user.worst(),
        legend: user.texts('#ramp-labels span'),
        colours: [user.colour(0.1, 0.25), user.colour(0.3, 0.75), user.colour(0.9, 0.25)],
      };
    }
    return seen;
  })");

  const std::string charge = R"(charge\x1b\xff)";
  CHECK(seen["head"] ==
        json{hostile + " - perdure replay", hostile,
             "6 steps · 1 error · 2 entities, and 1 without events · 4 windows of 250 ms",
             "Outside the grid, and not shown: 1 of 7 events", "1,200 events were lost"});
  CHECK(seen["intruders"] == 0);
  CHECK(seen["names"] == json::array({charge, hostile}));
  CHECK(seen["axis"][0] == "2023-11-14 UTC");
  CHECK(seen["axis"][1] == "22:13:20.000");
  CHECK(seen["cell"] == json{hostile, "2023-11-14 22:13:20.250, window 1", "2 events",
                             "1 error (50%)", "Mean latency 1.5 ms"});
  CHECK(seen["empty"] == json{charge, "2023-11-14 22:13:20.500, window 2", "No events"});

  const json busy{charge, "2023-11-14 22:13:20.000", "0", "3", "0", "0%", "200 µs"};
  const json failing{hostile, "2023-11-14 22:13:20.250", "1", "2", "1", "50%", "1.5 ms"};
  const json slow{charge, "2023-11-14 22:13:20.750", "3", "1", "0", "0%", "7 s"};
  CHECK(seen["count"]["worst"] == json{busy, failing, slow});
  CHECK(seen["count"]["colours"][0] == darkest);
  CHECK(seen["errors"]["worst"] == json::array({failing}));
  CHECK(seen["errors"]["colours"] == json{palest, darkest, palest});
  CHECK(seen["errors"]["legend"] == json{"0%", "25%", "50%"});
  CHECK(seen["latency"]["worst"] == json{slow, failing, busy});
  CHECK(seen["latency"]["colours"][2] == darkest);
  CHECK(seen["latency"]["legend"] == json{"200 µs", "37.4 ms", "7 s"});
}

TEST_CASE("one slow cell among 256 by 4,096 shows, and can be zoomed to", "[replay]") {
  SKIP_UNLESS(has_chromium(), "chromium is not installed");
  detail::Report report;
  report.features.grid = {256, 4096, 1'000'000'000};
  for (std::uint32_t entity = 0; entity < 256; ++entity) {
    for (std::uint32_t window = 0; window < 4096; ++window) {
      const bool slow = entity == 200 && window == 3001;
      report.features.cells.push_back({window, entity, 10, 0, slow ? 9'000'000U : 1000U});
    }
  }
  auto seen = seen_in_browser(page_of(report), R"((user) => {
    const slow = [3001.5 / 4096, 200.5 / 256];
    const seen = {colours: [user.colour(...slow), user.colour(0.5, 0.5)], far: user.hover(...slow)};
    const views = [
      () => user.drag([0.2501, 0.5], [0.4999, 0.5]),
      () => user.press('ArrowRight'),
      () => user.drag([0.75, 0.5], [0.25, 0.5], {shiftKey: true}),
      () => user.click('#zoom-reset'),
      () => user.click('#zoom-in'),
      () => user.click('#zoom-out'),
      () => user.wheel(0, 0, -100),
      () => user.click('#worst tr'),
    ].map((act) => (act(), user.shown().split('.')[0]));
    return {...seen, views, near: user.hover(40.5 / 80, 12.5 / 24), listed: user.worst().length};
  })");

  CHECK(seen["colours"] == json{darkest, palest});
  const json slow{"entity 200", "3,001 s, window 3,001", "10 events", "0 errors (0%)",
                  "Mean latency 900 ms"};
  CHECK_THAT(seen["far"].back().get<std::string>(), contains("The worst of the "));
  seen["far"].erase(slow.size());
  CHECK(seen["far"] == slow);
  CHECK(seen["near"] == slow);
  CHECK(seen["listed"] == 50);
  CHECK(seen["views"] == json{"Windows 1,024 to 2,047, 256 of 256 entities",
                              "Windows 1,229 to 2,252, 256 of 256 entities",
                              "Windows 1,741 to 2,764, 256 of 256 entities",
                              "Windows 0 to 4,095, 256 of 256 entities",
                              "Windows 1,024 to 3,071, 128 of 256 entities",
                              "Windows 0 to 4,095, 256 of 256 entities",
                              "Windows 0 to 2,744, 171 of 256 entities",
                              "Windows 2,961 to 3,040, 24 of 256 entities"});
}

TEST_CASE("a page refuses more cells than a browser can hold", "[replay]") {
  detail::Report report;
  report.features.grid = {1, (4 << 20) + 1, 1};
  report.features.cells.resize(report.features.grid.n_cells(), {.event_count = 1});
  const auto error = error_from([&] { page_of(report); });
  CHECK(error.code() == Errc::limit_exceeded);
  CHECK_THAT(error.what(), contains("4,194,305 cells have events"));
}

TEST_CASE("replay --html writes a page, and never over its input or its CSV", "[replay]") {
  const TempDir folder;
  const auto input = folder / "one.compact.bin";
  const auto page = folder / "page.html";
  const std::string one_event(sizeof(CompactEvent), '\0');
  write_file(input, one_event);

  CHECK(run({cli(), "replay", input, "--html", input}).status == 1);
  CHECK(read_file(input) == one_event);
  CHECK(run({cli(), "replay", input, "--html", page, "--csv", folder / "./page.html"}).status == 1);
  CHECK(run({cli(), "replay", input, "--html", ""}).status == 2);
  CHECK(!exists(page));

  const auto outcome = run({cli(), "replay", input, "--html", page, "--csv", "-"});
  CHECK(outcome.status == 0);
  CHECK(outcome.out.ends_with("\n0,0,1,0,0\n"));
  CHECK_THAT(read_file(page), contains(R"({"name":"entity 0","cells":[0,1,0,0]})"));
}

}  // namespace perdure::test
