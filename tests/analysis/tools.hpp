#pragma once

// Recording traces for the trace tools, and running those as a user does.

#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>
#include <perdure/trace.hpp>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "runtime/trace/task_events.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

using nlohmann::json;

inline const std::string hostile_name = "\x1b[2J\"</script>\n\xff";

inline Outcome trace_tool(const std::string& tool, const std::filesystem::path& folder,
                          const std::vector<std::string>& options = {}) {
  std::vector<std::string> command{cli(), "trace", tool, folder};
  command.insert(command.end(), options.begin(), options.end());
  return run(command);
}

inline std::string tool_output(const std::string& tool, const std::filesystem::path& folder,
                               const std::vector<std::string>& options = {}) {
  const Outcome outcome = trace_tool(tool, folder, options);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.out.find_first_of("\x1b\xff") == std::string::npos);
  return outcome.out;
}

inline json tool_json(const std::string& tool, const std::filesystem::path& folder,
                      std::vector<std::string> options = {}) {
  if (tool != "export") options.emplace_back("--json");
  return json::parse(tool_output(tool, folder, options));
}

/// Each row's value for `key`.
inline json column(const json& rows, const std::string& key) {
  json values = json::array();
  for (const json& row : rows) values.push_back(row.at(key));
  return values;
}

/// Records `events` in a process that is then killed.
inline void record_and_kill(const std::filesystem::path& folder,
                            const std::function<void()>& events) {
  const pid_t child = fork();
  if (child == 0) {
    const TraceRecorder recorder{folder};
    events();
    std::raise(SIGKILL);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WTERMSIG(status) == SIGKILL);
}

inline void record_attempt(std::string_view task, Owner owner, const detail::TracedAttempt& step,
                           detail::AttemptOutcome outcome = detail::AttemptOutcome::succeeded,
                           std::string_view error = "", useconds_t pause_us = 0) {
  record_task_step_started(task, owner, step);
  const std::uint64_t start = detail::read_cycles();
  if (pause_us > 0) usleep(pause_us);
  record_task_step(task, owner, step, start, outcome, error == "too slow", error);
}

/// Two runs of a shop. The first is killed while it ships order-1, and the second ends it.
inline void record_shop(const std::filesystem::path& folder) {
  using namespace detail;
  record_and_kill(folder, [] {
    const Owner owner{0xa1, 1};
    record_task_submitted("order-1", {0xa1, 0}, "fulfil");
    record_task_recovered("order-1", owner, "fulfil", read_cycles(), RecoveryRoute::start, 0, "");
    record_attempt("order-1", owner, {"charge", 1, 1}, AttemptOutcome::will_retry, "too slow");
    record_attempt("order-1", owner, {"charge", 1, 2}, AttemptOutcome::succeeded, "", 20'000);
    record_attempt(hostile_name, {0xb2, 1}, {hostile_name, 1, 1}, AttemptOutcome::failed,
                   hostile_name);
    record_snapshot("fulfil", owner, read_cycles(), {.bytes = 4096}, false);
    record_task_step_started("order-1", owner, {"ship", 2, 1});
  });

  const TraceRecorder recorder{folder};
  const Owner owner{0xa1, 2};
  const std::uint64_t start = read_cycles();
  record_run_slice("fulfil", owner, read_cycles(), SliceOutcome::yielded);
  record_task_recovered("order-1", owner, "fulfil", start, RecoveryRoute::journal, 3, "new build");
  record_attempt("order-1", owner, {"ship", 2, 1});
  record_task_timer("order-1", owner, 3, 1'700'000'000'000'000'000, false);
  record_task_signal("order-1", owner, "approved", true);
  record_task_ended("order-1", owner, "fulfil", TaskEnding::succeeded);
}

}  // namespace perdure::test
