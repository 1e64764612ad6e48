#include "bench/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

namespace perdure::bench {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string verdict(Target target, double ratio) {
  if (target.ratio == 0) return "";
  const bool is_rate = target.kind == Target::Kind::rate_at_least;
  const bool met = is_rate ? ratio >= target.ratio : ratio <= target.ratio;
  return fmt::format("{} {:.3g}: {}", is_rate ? "≥" : "≤", target.ratio,
                     met ? "met" : "**missed**");
}

}  // namespace

Table::Table(int argc, char** argv) : keys_(argv + 1, argv + argc) {
  large_ = std::erase(keys_, "--large") != 0;
}

bool Table::wants_sized(std::string_view key) const {
  return keys_.empty() || std::ranges::count(keys_, key) != 0;
}

void Table::compare(const Row& row, const std::function<Round()>& round) {
  const bool is_rate = row.target.kind == Target::Kind::rate_at_least;
  std::vector<double> ours;
  std::vector<double> reference;
  std::vector<double> ratios;
  for (int i = 0; i < row.rounds; ++i) {
    const Round seconds = round();
    ours.push_back(seconds.ours);
    reference.push_back(seconds.reference);
    ratios.push_back(is_rate ? seconds.reference / seconds.ours : seconds.ours / seconds.reference);
  }
  const auto [least, most] = std::ranges::minmax(ratios);
  const auto spread = row.rounds == 1 ? "one run" : fmt::format("{:.3g} to {:.3g}", least, most);
  print(fmt::format("{} | {} | {} | {} | {:.3g} of the {} ({}) | {}", row.work,
                    duration_text(median(ours)), row.reference, duration_text(median(reference)),
                    median(ratios), is_rate ? "rate" : "time", spread,
                    verdict(row.target, median(ratios))));
}

void Table::state(std::string_view work, std::string_view result, std::string_view target) {
  print(fmt::format("{} | {} | | | | {}", work, result, target));
}

void Table::print(const std::string& cells) {
  if (!has_heading_) {
    fmt::print(
        "\n| Work | Takes | Reference | Takes | Ratio | Target |\n"
        "| --- | --- | --- | --- | --- | --- |\n");
  }
  has_heading_ = true;
  fmt::print("| {} |\n", cells);
  std::fflush(stdout);
}

std::string duration_text(double seconds) {
  // From 999.5 on, three digits would round to an exponent.
  for (const char* unit : {"s", "ms", "µs"}) {
    if (seconds >= 0.9995) return fmt::format("{:.3g} {}", seconds, unit);
    seconds *= 1000;
  }
  return fmt::format("{:.3g} ns", seconds);
}

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{what};
}

}  // namespace perdure::bench
