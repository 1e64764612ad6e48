#include "replay/trace/merge.hpp"

#include <algorithm>

namespace perdure::detail {

MergedCursor::MergedCursor(const OpenTraces& traces, ReadState& state, DamageLog& damage)
    : state_(state), damage_(damage) {
  for (const auto& trace : traces.all) {
    for (std::size_t i = 0; i < trace->tracefiles.size(); ++i) {
      if (state.tracefile && *state.tracefile != trace->trace.tracefiles[i].name) continue;
      lanes_.push_back({trace.get(), i});
    }
  }
  restart();
}

void MergedCursor::restart() {
  turns_.clear();
  state_.bytes_done = state_.bytes_total = 0;
  for (Lane& lane : lanes_) {
    const replay::Tracefile& tracefile = lane.trace->trace.tracefiles[lane.tracefile];
    lane.cursor.reset();
    lane.pending = {};
    turns_.push_back({tracefile.begin_ns, turns_.size()});
    state_.bytes_total += tracefile.bytes;
  }
  std::sort(turns_.begin(), turns_.end());
}

const replay::Event* MergedCursor::next() {
  while (!turns_.empty()) {
    const std::size_t index = turns_.front().lane;
    auto& pending = lanes_[index].pending;
    if (pending.empty()) {
      load(index);
      continue;
    }
    const replay::Event& event = pending.front();
    pending = pending.subspan(1);
    if (!pending.empty()) replace_first_turn({pending.front().unix_ns(), index});
    return &event;
  }
  return nullptr;
}

/// Gives the first lane its next packet and a new turn, or closes it.
[[gnu::noinline]] void MergedCursor::load(std::size_t index) {
  Lane& lane = lanes_[index];
  if (!lane.cursor) {
    lane.cursor = std::make_unique<EventCursor>(*lane.trace, lane.tracefile, state_, damage_);
  }
  lane.pending = lane.cursor->next_events();
  if (!lane.pending.empty()) return replace_first_turn({lane.pending.front().unix_ns(), index});
  lane.cursor.reset();
  const Turn last = turns_.back();
  turns_.pop_back();
  if (!turns_.empty()) replace_first_turn(last);
}

/// The standard heap would take two passes, one to pop and one to push, for every event.
void MergedCursor::replace_first_turn(Turn turn) {
  std::size_t at = 0;
  for (std::size_t child = 1; child < turns_.size(); child = 2 * at + 1) {
    if (child + 1 < turns_.size() && turns_[child + 1] < turns_[child]) ++child;
    if (turn < turns_[child]) break;
    turns_[at] = turns_[child];
    at = child;
  }
  turns_[at] = turn;
}

}  // namespace perdure::detail
