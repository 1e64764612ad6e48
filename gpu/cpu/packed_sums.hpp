#pragma once

#include <cstdint>

#include "gpu/common/core.hpp"

namespace perdure::detail {

/// The sums of up to 1,024 events in one word, so that counting an event is one addition.
///
/// Bits 0 to 41 hold the latency, 42 to 52 the errors and 53 to 63 the events. No field can carry
/// into the next before the 1,024th event, and that one sets the sign bit.
struct PackedSums {
  static constexpr std::uint64_t capacity = 1024;
  static constexpr std::uint64_t one_error = capacity << 32;
  static constexpr std::uint64_t one_event = one_error * 2 * capacity;
  static_assert(one_event * capacity == std::uint64_t{1} << 63);

  static PackedSums of(const CompactEvent& event) {
    return {one_event + one_error * (event.is_error() ? 1 : 0) + event.latency_us};
  }

  /// Adds one event. Returns whether the word is now full, in which case it must be emptied before
  /// the next.
  [[nodiscard]] bool add(PackedSums event) {
    word += event.word;
    return static_cast<std::int64_t>(word) < 0;
  }

  [[nodiscard]] Sums unpack() const {
    return {word / one_event, word % one_event / one_error, word % one_error};
  }

  std::uint64_t word;
};

}  // namespace perdure::detail
