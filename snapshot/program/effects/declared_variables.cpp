#include "snapshot/program/effects/declared_variables.hpp"

#include <algorithm>

namespace perdure::detail {

void DeclaredVariables::add(Range memory) {
  const std::lock_guard lock{mutex_};
  if (std::ranges::count(ranges_, memory) != 0) return;
  ranges_.push_back(memory);
  ++count_;
}

void DeclaredVariables::add(std::string_view pattern) {
  const std::lock_guard lock{mutex_};
  if (std::ranges::count(patterns_, pattern) != 0) return;
  patterns_.emplace_back(pattern);
  ++count_;
}

bool DeclaredVariables::contains(Address address) const {
  const std::lock_guard lock{mutex_};
  return std::ranges::any_of(ranges_, [&](Range range) { return range.contains(address); });
}

std::vector<Range> DeclaredVariables::rest_of(std::vector<Range> parts,
                                              std::string_view name) const {
  const auto names_it = [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  };
  const std::lock_guard lock{mutex_};
  if (std::ranges::any_of(patterns_, names_it)) return {};
  for (const Range hole : ranges_) {
    if (parts.empty() || hole.end <= parts.front().begin || parts.back().end <= hole.begin)
      continue;
    std::vector<Range> left;
    for (const Range part : parts) {
      if (part.begin < hole.begin) left.push_back({part.begin, std::min(part.end, hole.begin)});
      if (hole.end < part.end) left.push_back({std::max(part.begin, hole.end), part.end});
    }
    parts = std::move(left);
  }
  return parts;
}

DeclaredVariables& declared_variables() {
  static DeclaredVariables& all = *new DeclaredVariables;
  return all;
}

}  // namespace perdure::detail
