#include "cli/trace/command.hpp"

#include <algorithm>
#include <utility>

#include "cli/common/human_time.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

TraceTime TraceTime::parse(std::string_view text) {
  if (text.starts_with('-')) return {Base::before_end, parse_duration(text.substr(1))};
  if (text.starts_with('+')) return {Base::after_begin, parse_duration(text.substr(1))};
  const bool is_date = text.find_first_of("-:/T") != std::string_view::npos;
  if (is_date) return {Base::epoch, parse_time(text)};
  return {Base::after_begin, parse_duration(text)};
}

std::uint64_t TraceTime::unix_ns(const replay::TraceSet& traces) const {
  if (base == Base::epoch) return ns;
  if (base == Base::after_begin) return traces.begin_ns() + ns;
  return traces.end_ns() - std::min(ns, traces.end_ns());
}

replay::ReadOptions TraceSelection::read_options(const replay::TraceSet& traces,
                                                 replay::ProgressCallback progress) const {
  replay::ReadOptions options{.task = task, .defer_damage = true, .progress = std::move(progress)};
  if (from) options.from_ns = from->unix_ns(traces);
  if (to) options.to_ns = to->unix_ns(traces);
  if (options.from_ns > options.to_ns) {
    fail(Errc::invalid_argument, "--from is ", format_time(options.from_ns),
         ", which is after --to, ", format_time(options.to_ns));
  }
  if (events.empty()) return options;
  std::vector<const replay::EventType*>& types = options.types.emplace();
  for (const std::string& pattern : events) {
    std::ranges::copy(traces.event_types(pattern), std::back_inserter(types));
  }
  return options;
}

}  // namespace perdure::detail
