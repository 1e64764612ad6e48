#pragma once

#include "tests/tasks/workers.hpp"

namespace perdure::test {

/// Runs the test once for each kind of store.
inline std::string each_store_url() { return GENERATE(false, true) ? fresh_postgres_url() : ""; }

/// What `perdure tasks` prints, on both streams.
inline std::string tasks_command(const Site& site, Texts arguments) {
  arguments.insert(arguments.begin(), {cli(), "tasks"});
  arguments.insert(arguments.end(), {"--store", site.location});
  const Outcome outcome = run(arguments);
  return outcome.out + outcome.err;
}

/// Runs the task `t` until it has published `waiting`, in a runtime that then stops.
template <class Function, class... Arguments>
void leave_waiting(const Site& site, const Function& function, const Arguments&... arguments) {
  Runtime runtime{{.store = site.store}};
  runtime.define("task", function);
  runtime.start();
  REQUIRE(runtime.submit("task", "t", arguments...).template wait_published<bool>("waiting", 1min));
}

inline void wait_for_go(Context& ctx) {
  ctx.publish("waiting", true);
  ctx.receive("go");
}

/// What `check_unfinished` says of other code for that task.
template <class Function>
std::string divergence_of(const Site& site, const Function& function) {
  Runtime runtime{{.store = site.store}};
  runtime.define("task", function);
  const std::vector<ReplayResult> failures = runtime.check_unfinished();
  return failures.empty() ? "" : failures.front().divergence;
}

}  // namespace perdure::test
