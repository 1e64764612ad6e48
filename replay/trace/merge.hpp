#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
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
  const replay::Event* next();

 private:
  /// One tracefile. It has a cursor from its begin time until its last event.
  struct Lane {
    const OpenTrace* trace;
    std::size_t tracefile;
    std::unique_ptr<EventCursor> cursor{};
    /// The part of the cursor's packet that has not been given out.
    std::span<const replay::Event> pending{};
  };

  /// When a lane's next event is or, if it has none pending, a time no later than that.
  struct Turn {
    std::uint64_t unix_ns;
    std::size_t lane;

    friend bool operator<(const Turn& a, const Turn& b) {
      return a.unix_ns < b.unix_ns || (a.unix_ns == b.unix_ns && a.lane < b.lane);
    }
  };

  void load(std::size_t index);
  void replace_first_turn(Turn turn);

  ReadState& state_;
  DamageLog& damage_;
  std::vector<Lane> lanes_;
  /// A heap, with the earliest first.
  std::vector<Turn> turns_;
};

}  // namespace perdure::detail
