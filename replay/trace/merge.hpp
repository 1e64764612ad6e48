#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "replay/trace/event_cursor.hpp"
#include "replay/trace/trace.hpp"

namespace perdure::detail {

/// Steps through the events of several traces in time order. Events of the same nanosecond come in
/// the order of their traces, and then of their tracefiles. Only tracefiles that overlap in time
/// are in memory together.
class MergedCursor {
 public:
  /// The arguments must outlive the cursor.
  MergedCursor(const OpenTraces& traces, ReadState& state, DamageLog& damage);

  /// Goes to before the first event that the state selects.
  void restart();

  /// The next event, or null.
  const replay::Event* next() {
    if (current_ == nullptr || !current_->next()) [[unlikely]] {
      return next_after_end_of_lane();
    }
    turns_.front().unix_ns = current_->event().unix_ns();
    if (sink_first()) current_ = lanes_[turns_.front().lane].cursor.get();
    return current_ != nullptr ? &current_->event() : open_due_lanes();
  }

 private:
  /// One tracefile. It has a cursor from its begin time until its last event.
  struct Lane {
    const OpenTrace* trace;
    std::size_t tracefile;
    std::unique_ptr<EventCursor> cursor;
  };

  /// When a lane's next event is or, if it has no cursor yet, a time no later than that.
  struct Turn {
    std::uint64_t unix_ns;
    std::size_t lane;

    friend bool operator<(const Turn& a, const Turn& b) {
      return a.unix_ns < b.unix_ns || (a.unix_ns == b.unix_ns && a.lane < b.lane);
    }
  };

  /// Moves the first turn to its place in the heap, and says if another is first now.
  bool sink_first() {
    std::size_t at = 0;
    for (std::size_t child = 1; child < turns_.size(); child = 2 * at + 1) {
      if (child + 1 < turns_.size() && turns_[child + 1] < turns_[child]) ++child;
      if (turns_[at] < turns_[child]) break;
      std::swap(turns_[at], turns_[child]);
      at = child;
    }
    return at != 0;
  }

  void drop_first();
  const replay::Event* next_after_end_of_lane();
  const replay::Event* open_due_lanes();

  ReadState& state_;
  DamageLog& damage_;
  std::vector<Lane> lanes_;
  /// A heap, with the earliest first.
  std::vector<Turn> turns_;
  /// The first turn's cursor, once its event has been delivered.
  EventCursor* current_ = nullptr;
};

}  // namespace perdure::detail
