#include <malloc.h>

#include <perdure/heap.hpp>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "snapshot/model/sanitizers.hpp"
#include "tests/tasks/workers.hpp"

namespace perdure::test {

namespace {

constexpr int visits_at_once = 30;

/// What the process has, by name. Sizes are in KiB.
using Holdings = std::map<std::string, long>;

Holdings take_stock() {
  const std::string status = read_file("/proc/self/status");
  const auto field = [&](const std::string& name) {
    return std::stol(status.substr(status.find(name) + name.size()));
  };
  const struct mallinfo2 heap = ::mallinfo2();
  return {{"resident", field("RssAnon:")},
          {"page tables", field("VmPTE:")},
          {"allocated", static_cast<long>((heap.uordblks + heap.hblkhd) / 1024)},
          {"mappings", std::ssize(lines_of(read_file("/proc/self/maps")))},
          {"descriptors", std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {})}};
}

/// Holds memory through a retry, a timer, a child and a signal, and is evicted at each.
int visit(Context& ctx, int n) {
  std::map<int, std::string> state;
  for (int i = 0; i < 50; ++i) state[i] = std::string(static_cast<std::size_t>(20 * i), 'x');
  const std::vector<char> large(n % 10 == 0 ? 400'000 : 0);
  const int flaky = ctx.step({.name = "flaky", .retry = {.initial_delay = 2ms}}, [] {
    return step_attempt() == 1 ? throw std::runtime_error{"not yet"} : 1;
  });
  ctx.sleep_for(2ms);
  try {
    ctx.spawn("fails").get();
  } catch (const Error&) {
    if (ctx.cancelled()) throw;
    state.erase(0);
  }
  return flaky + static_cast<int>(state.size()) + ctx.receive<int>("leave");
}

/// The same, with a pointer into the process, so that it always comes back by its journal.
auto refused_visit(const std::vector<int>& of_the_process) {
  return [zero = of_the_process.data()](Context& ctx, int n) { return visit(ctx, n) + *zero; };
}

/// One task lives through the whole run.
void host(Context& ctx, int guests) {
  for (int i = 0; i < 5; ++i) guests += ctx.receive<int>("guests");
  ctx.continue_as_new(guests);
}

void serve_visits(Runtime& runtime, int round) {
  const auto id = [&](int n) { return std::to_string(round) + '-' + std::to_string(n); };
  std::vector<Handle<int>> visits;
  visits.reserve(visits_at_once);
  for (int n = 0; n < visits_at_once; ++n)
    visits.push_back(runtime.submit<int>(n % 3 == 0 ? "refused" : "visit", id(n), n));
  for (int n = 0; const Handle<int>& task : visits) {
    if (n % 7 == 0) {
      runtime.cancel(id(n));
      REQUIRE(error_from([&] { return task.get(); }).code() == Errc::cancelled);
    } else {
      runtime.signal(id(n), "leave", n);
      REQUIRE(task.get() == 50 + n);
    }
    ++n;
  }
  runtime.signal("host", "guests", visits_at_once);
}

}  // namespace

// `./dev endure` makes it last, through PERDURE_ENDURANCE_SECONDS.
TEST_CASE("memory, mappings and descriptors stay flat through evictions and recoveries",
          "[endurance]") {
  const char* const asked = std::getenv("PERDURE_ENDURANCE_SECONDS");
  const std::chrono::seconds length{asked != nullptr ? std::stoi(asked) : 0};
  const TempDir folder;
  const std::vector<int> of_the_process{0};
  Runtime runtime{{.store = sqlite(folder / "db"),
                   .trace_dir = folder / "trace",
                   .step_threads = 4,
                   .memory_budget_bytes = 1,
                   .retention = 20s}};
  runtime.define("visit", visit);
  runtime.define("refused", refused_visit(of_the_process));
  runtime.define("fails", [](Context&) { throw std::runtime_error{std::string(100, '!')}; });
  runtime.define("host", host);
  runtime.start();
  runtime.submit("host", "host", 0);

  // Caches fill during the first third. The second gives the level that the last must keep to.
  std::array<Holdings, 3> peaks;
  int round = 0;
  for (Holdings& peak : peaks) {
    const auto until = std::chrono::steady_clock::now() + length / peaks.size();
    for (int least = 4; least > 0 || std::chrono::steady_clock::now() < until; --least) {
      serve_visits(runtime, round++);
      eventually([&] { return runtime.counters().resident_tasks == 0; });
      for (const auto& [name, amount] : take_stock()) peak[name] = std::max(peak[name], amount);
    }
  }

  const RuntimeCounters counters = runtime.counters();
  CHECK(std::cmp_greater(counters.recoveries_from_snapshot, round * visits_at_once / 2));
  CHECK(std::cmp_greater(counters.recoveries_from_journal, round * visits_at_once / 4));
  CHECK(escaped_blocks().empty());
  std::printf("%lu tasks, %lu evictions, %lu recoveries from snapshots and %lu from journals\n",
              counters.tasks_started, counters.evictions, counters.recoveries_from_snapshot,
              counters.recoveries_from_journal);
  // A leak of one mapping or descriptor for each task is past these even in the shortest run.
  Holdings slack{{"page tables", 128}, {"mappings", 24}, {"descriptors", 4}};
  // In a short one the caches of debug info and of the store are still filling.
  if (length >= 1min) slack.insert({{"resident", 2048}, {"allocated", 1024}});
  // A sanitizer keeps memory of its own for each coroutine that has been.
  if (detail::sanitized()) slack = {{"descriptors", 4}};
  for (const auto& [name, more] : slack) {
    CAPTURE(name);
    std::printf("%-12s %8ld %8ld %8ld\n", name.c_str(), peaks[0][name], peaks[1][name],
                peaks[2][name]);
    CHECK(peaks[2][name] <= peaks[1][name] + more);
  }
}

}  // namespace perdure::test
