#include "replay/analysis/reading.hpp"

#include <algorithm>

namespace perdure::detail {

std::vector<const replay::EventType*> types_starting_with(
    const replay::TraceSet& traces, std::initializer_list<std::string_view> prefixes) {
  std::vector<const replay::EventType*> types;
  for (const replay::EventType* type : traces.event_types()) {
    const auto starts = [&](std::string_view prefix) { return type->name.starts_with(prefix); };
    if (std::ranges::any_of(prefixes, starts)) types.push_back(type);
  }
  return types;
}

std::uint64_t end_of(const replay::Trace& trace) {
  std::uint64_t end_ns = 0;
  for (const replay::Tracefile& file : trace.tracefiles) end_ns = std::max(end_ns, file.end_ns);
  return end_ns;
}

NumberField::NumberField(const replay::EventType& type, std::string_view name)
    : field_(type.find_field(name)) {
  if (field_ && !field_->type().is_integral()) field_.reset();
}

std::optional<std::uint64_t> checked_duration(const NumberField& field, const replay::Event& event,
                                              Flaws& flaws) {
  const auto duration = field.find(event);
  if (!duration) return {};
  if (!duration->is_negative() && duration->as_uint() <= event.unix_ns())
    return duration->as_uint();
  ++(duration->is_negative() ? flaws.negative_durations : flaws.oversized_durations);
  return {};
}

TextField::TextField(const replay::EventType& type, std::string_view name)
    : field_(type.find_field(name)) {}

TraceEnds::TraceEnds(const replay::TraceSet& traces) {
  for (const replay::Trace* trace : traces.traces()) ends_.emplace_back(end_of(*trace), trace);
  std::sort(ends_.begin(), ends_.end(), [](const auto& a, const auto& b) {
    return std::pair{a.first, a.second->index} > std::pair{b.first, b.second->index};
  });
}

const replay::Trace* TraceEnds::next_before(std::uint64_t unix_ns) {
  if (ends_.empty() || ends_.back().first >= unix_ns) return nullptr;
  const replay::Trace* trace = ends_.back().second;
  ends_.pop_back();
  return trace;
}

}  // namespace perdure::detail
