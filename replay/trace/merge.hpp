#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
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
  explicit MergedCursor(const Traces& traces);

  /// Moves to the next event, at first to the first, or returns false. Throws `Error` at damage.
  bool next() {
    if (current_.cursor == nullptr || !current_.cursor->next()) return take_earliest();
    current_.turn.unix_ns = current_.cursor->unix_ns();
    if (waiting_.empty() || current_.turn < waiting_.front().turn) return true;
    wait(std::move(current_));
    return take_earliest();
  }

  [[nodiscard]] const EventCursor& event() const { return *current_.cursor; }
  [[nodiscard]] std::uint64_t unix_ns() const { return current_.turn.unix_ns; }
  /// The place of the event's trace among those given.
  [[nodiscard]] std::size_t trace_index() const { return current_.turn.trace; }

 private:
  struct Turn {
    std::uint64_t unix_ns = 0;
    std::size_t trace = 0;
    std::size_t tracefile = 0;

    friend bool operator<(const Turn& a, const Turn& b) {
      return std::tie(a.unix_ns, a.trace, a.tracefile) < std::tie(b.unix_ns, b.trace, b.tracefile);
    }
  };

  /// A tracefile at its next event or, with no cursor, at a time no later than its first.
  struct Lane {
    Turn turn;
    std::unique_ptr<EventCursor> cursor;
  };

  static bool later(const Lane& a, const Lane& b) { return b.turn < a.turn; }
  void wait(Lane lane);
  bool take_earliest();

  const Traces& traces_;
  Lane current_;
  /// A heap, with the earliest first.
  std::vector<Lane> waiting_;
};

}  // namespace perdure::detail
