#include "replay/analysis/steps.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "replay/analysis/activities.hpp"

namespace perdure::detail {
namespace {

struct StepCounter : ActivitySink {
  std::map<std::string, StepStats, std::less<>> by_name;

  void add(const Activity& step) override {
    auto found = by_name.find(step.name);
    if (found == by_name.end()) found = by_name.try_emplace(std::string{step.name}).first;
    StepStats& stats = found->second;
    const auto noted = [&] {
      return NotedAttempt{std::string{step.task.value_or("")}, step.start_ns(), step.end_ns,
                          std::string{step.error}};
    };

    if (step.end_lost) {
      ++stats.ends_lost;
      return;
    }
    if (step.is_unfinished()) {
      ++stats.unfinished;
      stats.last_unfinished = noted();
      return;
    }
    ++stats.attempts;
    if (step.failed) {
      ++stats.failures;
      if (step.timed_out) ++stats.timeouts;
      if (step.outcome == "will_retry") ++stats.retried;
      stats.last_failure = noted();
      if (!stats.first_failure) stats.first_failure = stats.last_failure;
    }
    if (!step.duration_ns) return;
    stats.latencies.add(*step.duration_ns);
    if (!stats.slowest || *step.duration_ns > stats.slowest->end_ns - stats.slowest->start_ns)
      stats.slowest = noted();
  }
};

}  // namespace

StepsReport analyse_steps(const replay::TraceSet& traces, replay::ReadOptions options) {
  options.types = traces.event_types("task:step");
  StepCounter counter;
  StepsReport report{.steps = {}, .flaws = read_activities(traces, std::move(options), counter)};
  for (auto& [name, stats] : counter.by_name)
    report.steps.emplace_back(std::move(stats)).name = name;
  std::sort(report.steps.begin(), report.steps.end(), [](const StepStats& a, const StepStats& b) {
    const auto a_ns = a.latencies.total_ns();
    const auto b_ns = b.latencies.total_ns();
    return a_ns != b_ns ? a_ns > b_ns : a.name < b.name;
  });
  return report;
}

}  // namespace perdure::detail
