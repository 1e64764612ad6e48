#pragma once

// The clocks that start anew with each boot, process or thread. A resumed coroutine reads them with
// offsets, so that they go on from where they were at the snapshot.

#include <array>
#include <cstdint>
#include <ctime>
#include <optional>

namespace perdure::v1 {
class CLibraryUse;
}

namespace perdure::detail {

/// In the order of `v1::ClockReading::Clock`.
enum class CarriedClock : std::uint8_t {
  steady,
  steady_raw,
  steady_coarse,
  since_boot,
  ticks,
  process,
  process_user,
  process_system,
  children_user,
  children_system,
  thread,
  thread_user,
  thread_system,
};
constexpr std::size_t carried_clock_count = 13;

/// A set of bits. Code mixes the clocks of a group, so reading one of them carries all.
using ClockGroups = std::uint8_t;
constexpr ClockGroups steady_clocks = 1;
constexpr ClockGroups process_clocks = 2;
constexpr ClockGroups thread_clocks = 4;

constexpr ClockGroups group_of(CarriedClock clock) {
  if (clock < CarriedClock::process) return steady_clocks;
  return clock < CarriedClock::thread ? process_clocks : thread_clocks;
}

/// Empty for a clock that all processes agree on, such as the time of day.
constexpr std::optional<CarriedClock> carried_clock(clockid_t id) {
  switch (id) {
    case CLOCK_MONOTONIC:
      return CarriedClock::steady;
    case CLOCK_MONOTONIC_RAW:
      return CarriedClock::steady_raw;
    case CLOCK_MONOTONIC_COARSE:
      return CarriedClock::steady_coarse;
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM:
      return CarriedClock::since_boot;
    case CLOCK_PROCESS_CPUTIME_ID:
      return CarriedClock::process;
    case CLOCK_THREAD_CPUTIME_ID:
      return CarriedClock::thread;
    default:
      return std::nullopt;
  }
}

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

constexpr std::int64_t nanoseconds_in(const timespec& time) {
  return time.tv_sec * nanoseconds_per_second + time.tv_nsec;
}

constexpr std::int64_t nanoseconds_in(const timeval& time) {
  return time.tv_sec * nanoseconds_per_second + time.tv_usec * 1000;
}

/// A number for each clock: in ticks for `ticks`, and otherwise in nanoseconds.
struct ClockOffsets {
  std::array<std::int64_t, carried_clock_count> values{};

  std::int64_t& operator[](CarriedClock clock) { return values[static_cast<std::size_t>(clock)]; }
  std::int64_t operator[](CarriedClock clock) const {
    return values[static_cast<std::size_t>(clock)];
  }
};

/// On a thread that a resumed coroutine started: that coroutine's offsets, so that the two can
/// exchange deadlines.
[[gnu::tls_model(
    "initial-exec")]] inline constinit thread_local const ClockOffsets* inherited_offsets = nullptr;

struct ClocksRead {
  /// The processor-time clock of the thread that read, which need not be the one that saves.
  clockid_t thread_clock = CLOCK_THREAD_CPUTIME_ID;
  ClockGroups groups = 0;

  void note(ClockGroups read) noexcept;
};

/// One coroutine's view of the clocks.
class Clocks {
 public:
  /// Null while it reads the process's own.
  [[nodiscard]] const ClockOffsets* offsets() const { return is_shifted_ ? &offsets_ : nullptr; }

  void save(const ClocksRead& read, v1::CLibraryUse& saved) const;
  /// Returns the groups that were saved. Their clocks stand still until `start`.
  ClockGroups restore(const v1::CLibraryUse& saved);
  /// Called on the thread that is about to run the coroutine.
  void start() noexcept;

 private:
  ClockOffsets offsets_;
  /// The readings of the groups in `stopped_`.
  ClockOffsets stopped_at_;
  ClockGroups stopped_ = 0;
  bool is_shifted_ = false;
};

}  // namespace perdure::detail
