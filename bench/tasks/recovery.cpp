// How soon a new process is back at the step in which the last one was killed.

#include <fmt/core.h>

#include <perdure/runtime.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <vector>

#include "bench/stopwatch.hpp"
#include "bench/tasks/rows.hpp"
#include "tests/support/process.hpp"

namespace perdure::bench {

namespace {

/// Side by side, only so that a task ages sooner.
constexpr int steps_at_once = 10;

void age(Context& ctx, int steps) {
  int done = 0;
  while (done < steps) {
    std::vector<Future<int>> group;
    group.reserve(steps_at_once);
    for (int i = 0; i < steps_at_once; ++i)
      group.push_back(ctx.start_step("one", [] { return 1; }));
    for (auto& step : group) done += step.get();
  }
  const auto die = [](int counted) {
    fmt::print("{} {}\n", counted, service<Stopwatch>().lap());
    std::fflush(stdout);
    std::raise(SIGKILL);
  };
  ctx.step("die", die, done);
}

double seconds_until_killed(const std::string& database, int steps) {
  std::istringstream output{
      test::run({"/proc/self/exe", std::string{recover_flag}, database, std::to_string(steps)})
          .out};
  int counted = 0;
  double seconds = 0;
  require(output >> counted >> seconds && counted == steps, "the task lost count of its steps");
  return seconds;
}

}  // namespace

void run_until_killed(const std::string& database, int steps) {
  const auto watch = std::make_shared<Stopwatch>();
  Runtime runtime{{.store = sqlite(database)}};
  runtime.provide(watch);
  runtime.define("age", age);
  runtime.start();
  runtime.submit("age", "aged", steps).get();
}

void measure_recovery(Table& table) {
  Ground ground{Ground::Kind::sqlite};
  const auto recovery_seconds = [&](int steps) {
    const std::string database = ground.new_database();
    seconds_until_killed(database, steps);
    std::array<double, 3> seconds{};
    for (double& one : seconds) one = seconds_until_killed(database, steps);
    std::ranges::sort(seconds);
    return seconds[1];
  };
  // The cost depends on how long before the kill the last snapshot was, so each round's differs.
  const int steps = 100'000 * table.scale();
  table.compare({fmt::format("Recovery after {} steps and `kill -9`", steps), "After 10 steps",
                 time_at_most(2), table.scale() == 1 ? 9 : 3},
                [&, round = 0]() mutable {
                  return Round{recovery_seconds(steps + 11 * steps_at_once * round++),
                               recovery_seconds(steps_at_once)};
                });
}

}  // namespace perdure::bench
