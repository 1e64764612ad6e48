#pragma once

// Which pending tasks start, in every store.
//
// Queues take turns, one start each, beginning with the one that has waited longest. In a queue the
// highest priority goes first. At one priority the keys take turns: a key joins the back of the
// line when it first has a task ready, and again after each of its starts. A key's tasks start in
// the order of their submission. Tasks without a key share the empty one, and its limit.

#include <perdure/task_info.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

#include "runtime/store/batch.hpp"

namespace perdure::detail {

/// How many more fit under one of the `QueueLimits`.
[[nodiscard]] constexpr std::uint64_t room_under(std::uint32_t limit, std::uint64_t used) {
  if (limit == 0) return std::numeric_limits<std::uint64_t>::max();
  return limit > used ? limit - used : 0;
}

/// How many tasks a queue lets one worker start, leaving aside its keys and its rate. `held` is how
/// many of the queue's tasks that worker holds.
[[nodiscard]] constexpr std::uint64_t room_to_start(const QueueLimits& limits, bool paused,
                                                    std::uint64_t started, std::uint64_t held) {
  if (paused) return 0;
  return std::min(room_under(limits.concurrency, started),
                  room_under(limits.concurrency_per_worker, held));
}

/// When the rate allows a start, given the earliest of the queue's last `limits.starts` starts.
[[nodiscard]] constexpr TimePoint rate_opens_at(const QueueLimits& limits, TimePoint earliest) {
  return earliest > TimePoint::max() - limits.per ? TimePoint::max() : earliest + limits.per;
}

/// A task that is ready, in a key that has room.
struct StartCandidate {
  std::int32_t priority = 0;
  /// Its key's place in the line.
  std::int64_t turn = 0;
  TaskKey task{};
};

/// The order within one queue.
[[nodiscard]] constexpr bool starts_before(const StartCandidate& a, const StartCandidate& b) {
  return std::tie(b.priority, a.turn, a.task) < std::tie(a.priority, b.turn, b.task);
}

/// A poll claims no more once its claims have this much input.
inline constexpr std::size_t claim_input_bytes = std::size_t{64} << 20;

}  // namespace perdure::detail
