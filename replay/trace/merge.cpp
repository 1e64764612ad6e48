#include "replay/trace/merge.hpp"

#include <algorithm>

namespace perdure::detail {

MergedCursor::MergedCursor(const Traces& traces) : traces_(traces) {
  for (std::size_t t = 0; t < traces.size(); ++t) {
    const Trace& trace = *traces[t];
    for (std::size_t f = 0; f < trace.tracefiles().size(); ++f) {
      const std::uint64_t cycles = trace.tracefiles()[f].packets.front().header.begin_cycles;
      wait({{trace.clock().piece_at(cycles).to_ns(cycles), t, f}, nullptr});
    }
  }
}

void MergedCursor::wait(Lane lane) {
  waiting_.push_back(std::move(lane));
  std::ranges::push_heap(waiting_, later);
}

bool MergedCursor::take_earliest() {
  while (!waiting_.empty()) {
    std::ranges::pop_heap(waiting_, later);
    current_ = std::move(waiting_.back());
    waiting_.pop_back();
    if (current_.cursor != nullptr) return true;

    const Trace& trace = *traces_[current_.turn.trace];
    auto cursor = std::make_unique<EventCursor>(trace, trace.tracefiles()[current_.turn.tracefile]);
    if (cursor->next()) {
      current_.turn.unix_ns = cursor->unix_ns();
      wait({current_.turn, std::move(cursor)});
    }
  }
  return false;
}

}  // namespace perdure::detail
