#pragma once

#include <perdure/time.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perdure {

/// The most JSON text in one input, result, signal or published value.
inline constexpr std::size_t max_payload_bytes = std::size_t{128} << 20;
/// How deeply the arrays and objects of that JSON may nest.
inline constexpr std::size_t max_payload_depth = 512;
/// The longest id, name or key. Each is UTF-8, is not empty, and has no zero byte.
inline constexpr std::size_t max_name_bytes = 1024;

/// Stores keep these numbers. Later releases may add values, so do not rely on their order.
enum class TaskStatus : std::uint8_t {
  pending = 1,  ///< Submitted, and not started yet.
  running,      ///< Started and unfinished, whether it computes, waits or is evicted.
  paused,       ///< Held until it is resumed. Signals wait for it.
  diverged,     ///< Parked because the code does not follow its journal.
  crashed,      ///< Parked because its code keeps crashing the process.
  succeeded,
  failed,
  cancelled,
};

[[nodiscard]] constexpr bool has_ended(TaskStatus status) {
  return status >= TaskStatus::succeeded;
}

/// It has ended, or is parked as diverged or crashed.
[[nodiscard]] constexpr bool has_settled(TaskStatus status) {
  return status >= TaskStatus::diverged;
}

[[nodiscard]] constexpr std::string_view to_string(TaskStatus status) {
  constexpr std::string_view names[] = {"pending", "running",   "paused", "diverged",
                                        "crashed", "succeeded", "failed", "cancelled"};
  const std::size_t index = static_cast<std::size_t>(status) - 1;
  return index < std::size(names) ? names[index] : "unknown";
}

/// Where and when a task starts. A repeated submit keeps the options of the first.
struct SubmitOptions {
  std::string queue = "default";
  /// Whom the task works for, such as a tenant. A queue limits each key and is fair between keys.
  std::string queue_key{};
  /// Within a queue, higher priorities start first.
  std::int32_t priority = 0;
  /// The task does not start before this.
  std::optional<AnyTimePoint> start_at{};
  /// The task is cancelled if it has not ended by then.
  std::optional<AnyTimePoint> deadline{};
};

struct SignalOptions {
  /// A task gets only the first of the signals that have one name and one key.
  std::string idempotency_key{};
};

/// What a queue lets start. 0 is no limit. A task counts from its start to its end, even while it
/// waits.
struct QueueLimits {
  std::uint32_t concurrency = 0;
  /// Tasks of this queue that one worker works on. One that only waits gives up its place.
  std::uint32_t concurrency_per_worker = 0;
  std::uint32_t concurrency_per_key = 0;
  /// At most `starts` tasks start in any stretch of time as long as `per`.
  std::uint32_t starts = 0;
  Duration per = std::chrono::seconds{1};
};

}  // namespace perdure
