#include "replay/trace/merge.hpp"

#include <algorithm>

namespace perdure::detail {

MergedCursor::MergedCursor(const OpenTraces& traces, ReadState& state, DamageLog& damage)
    : state_(state), damage_(damage) {
  for (const auto& trace : traces.all) {
    for (std::size_t i = 0; i < trace->tracefiles.size(); ++i) {
      if (state.tracefile && *state.tracefile != trace->trace.tracefiles[i].name) continue;
      lanes_.push_back({trace.get(), i, nullptr});
    }
  }
  restart();
}

void MergedCursor::restart() {
  current_ = nullptr;
  turns_.clear();
  state_.bytes_done = state_.bytes_total = 0;
  for (Lane& lane : lanes_) {
    const replay::Tracefile& tracefile = lane.trace->trace.tracefiles[lane.tracefile];
    lane.cursor.reset();
    turns_.push_back({tracefile.begin_ns, turns_.size()});
    state_.bytes_total += tracefile.bytes;
  }
  std::sort(turns_.begin(), turns_.end());  // Sorted turns are a heap.
}

void MergedCursor::drop_first() {
  lanes_[turns_.front().lane].cursor.reset();
  turns_.front() = turns_.back();
  turns_.pop_back();
  sink_first();
}

const replay::Event* MergedCursor::next_after_end_of_lane() {
  if (std::exchange(current_, nullptr) != nullptr) drop_first();
  return open_due_lanes();
}

const replay::Event* MergedCursor::open_due_lanes() {
  while (!turns_.empty()) {
    Lane& lane = lanes_[turns_.front().lane];
    if (lane.cursor != nullptr) {
      current_ = lane.cursor.get();
      return &current_->event();
    }
    lane.cursor = std::make_unique<EventCursor>(*lane.trace, lane.tracefile, state_, damage_);
    if (lane.cursor->next()) {
      turns_.front().unix_ns = lane.cursor->event().unix_ns();
      sink_first();
    } else {
      drop_first();
    }
  }
  return nullptr;
}

}  // namespace perdure::detail
