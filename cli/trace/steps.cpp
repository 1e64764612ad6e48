#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "cli/common/human_time.hpp"
#include "cli/common/output.hpp"
#include "cli/common/progress.hpp"
#include "cli/trace/output.hpp"
#include "cli/trace/tools.hpp"
#include "replay/analysis/steps.hpp"
#include "replay/text/text_layout.hpp"

namespace perdure::detail {
namespace {

struct Percentile {
  const char* name;
  std::uint64_t per_mille;
};
constexpr std::array<Percentile, 4> percentiles{
    {{"p50", 500}, {"p90", 900}, {"p99", 990}, {"max", 1000}}};

std::string totals_table(std::span<const StepStats> steps) {
  std::vector<Column> columns{{"Step", Align::left},
                              {"Attempts", Align::right},
                              {"Failed", Align::right},
                              {"Unfinished", Align::right}};
  for (const Percentile& each : percentiles) columns.push_back({each.name, Align::right});
  columns.push_back({"Total", Align::right});

  std::vector<Row> rows;
  for (const StepStats& step : steps) {
    Row& row = rows.emplace_back(Row{cell_text(step.name), grouped(step.attempts),
                                     grouped(step.failures), grouped(step.unfinished)});
    const auto add = [&](std::uint64_t ns) {
      row.push_back(step.latencies.count() == 0 ? "-" : rounded_time(static_cast<double>(ns)));
    };
    for (const Percentile& each : percentiles) add(step.latencies.percentile_ns(each.per_mille));
    add(step.latencies.total_ns());
  }
  return lay_out(columns, std::move(rows));
}

std::string noted_table(std::span<const StepStats> steps) {
  std::vector<Row> rows;
  for (const StepStats& step : steps) {
    std::string name = cell_text(step.name);
    const auto add = [&](const char* what, const std::optional<NotedAttempt>& attempt) {
      if (!attempt) return;
      rows.push_back({std::exchange(name, {}), what, format_time(attempt->start_ns, 3),
                      cell_text(attempt->task), cell_text(attempt->error, 80)});
    };
    add("slowest", step.slowest);
    add(step.failures == 1 ? "failure" : "first failure", step.first_failure);
    if (step.failures > 1) add("last failure", step.last_failure);
    add(step.unfinished == 1 ? "unfinished" : "last unfinished", step.last_unfinished);
  }
  return lay_out({{"Step", Align::left},
                  {"Attempt", Align::left},
                  {"Started", Align::left},
                  {"Task", Align::left},
                  {"Error", Align::left}},
                 std::move(rows));
}

std::string steps_text(const replay::TraceSet& traces, const StepsReport& report, std::size_t top) {
  std::uint64_t attempts = 0, failures = 0, unfinished = 0, ends_lost = 0;
  for (const StepStats& step : report.steps) {
    attempts += step.attempts;
    failures += step.failures;
    unfinished += step.unfinished;
    ends_lost += step.ends_lost;
  }
  std::string text = fmt::format("Attempts {} ended, of which {} failed; {} unfinished",
                                 grouped(attempts), grouped(failures), grouped(unfinished));
  if (ends_lost > 0) text += fmt::format("; {} lost their end in a gap", grouped(ends_lost));
  text += '\n' + warning_lines(warnings_about(traces, report.flaws));
  if (report.steps.empty()) return text;
  const auto shown = std::span{report.steps}.first(std::min(top, report.steps.size()));
  return fmt::format("{}\n{}{}\n{}", text, totals_table(shown),
                     left_out_line(shown.size(), report.steps.size(), "names, by total time"),
                     noted_table(shown));
}

TraceJson attempt_json(const std::optional<NotedAttempt>& attempt) {
  TraceJson json;
  if (!attempt) return json;
  json["task"] = attempt->task;
  json["start_ns"] = attempt->start_ns;
  json["end_ns"] = attempt->end_ns;
  json["error"] = attempt->error;
  return json;
}

TraceJson step_json(const StepStats& step) {
  TraceJson json;
  json["name"] = step.name;
  json["attempts"] = step.attempts;
  json["failures"] = step.failures;
  json["timeouts"] = step.timeouts;
  json["retried"] = step.retried;
  json["unfinished"] = step.unfinished;
  json["ends_lost"] = step.ends_lost;
  for (const Percentile& each : percentiles) {
    TraceJson& value = json[fmt::format("{}_ns", each.name)];
    if (step.latencies.count() > 0) value = step.latencies.percentile_ns(each.per_mille);
  }
  json["total_ns"] = step.latencies.total_ns();
  json["slowest"] = attempt_json(step.slowest);
  json["first_failure"] = attempt_json(step.first_failure);
  json["last_failure"] = attempt_json(step.last_failure);
  json["last_unfinished"] = attempt_json(step.last_unfinished);
  return json;
}

std::string steps_json(const replay::TraceSet& traces, const StepsReport& report, std::size_t top) {
  TraceJson json{{"format_version", json_version}};
  json.update(flaws_json(traces, report.flaws));
  TraceJson& steps = json["steps"] = TraceJson::array();
  for (const StepStats& step : std::span{report.steps}.first(std::min(top, report.steps.size())))
    steps.push_back(step_json(step));
  return ascii_json(json, 2) + '\n';
}

}  // namespace

void TraceStepsCommand::run() const { selection.task ? show_timeline() : show_totals(); }

void TraceStepsCommand::show_totals() const {
  constexpr std::size_t default_rows = 30;
  ProgressLine progress{"Reading"};
  const replay::TraceSet traces{selection.folder, progress.callback()};
  const auto report = analyse_steps(traces, selection.read_options(traces, progress.callback()));
  progress.clear();
  print(json ? steps_json(traces, report, top.value_or(report.steps.size()))
             : steps_text(traces, report, top.value_or(default_rows)));
  if (report.flaws.damage) throw Error{*report.flaws.damage};
}

}  // namespace perdure::detail
