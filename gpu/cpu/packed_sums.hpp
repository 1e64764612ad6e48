#pragma once

#include <cstdint>

#include "gpu/core.hpp"

namespace perdure::detail {

/// The sums of up to 1,024 events in one word, so that counting an event is one addition.
///
/// Bits 0 to 41 hold the latency, 42 to 52 the errors and 53 to 63 the events. No field can carry
/// into the next before the 1,024th event, and that one sets the sign bit.
class PackedSums {
 public:
  static constexpr std::uint64_t capacity = 1024;

  /// Returns whether the word is now full, in which case it must be emptied before the next event.
  [[nodiscard]] bool add(std::uint32_t latency_us, bool error) {
    // A load is cheaper here than shifting the flag into place, and a branch would mispredict.
    static constexpr std::uint64_t counts[] = {one_event, one_event + one_error};
    word_ += counts[error ? 1 : 0] + latency_us;
    return static_cast<std::int64_t>(word_) < 0;
  }

  [[nodiscard]] Sums unpack() const {
    return {word_ / one_event, word_ % one_event / one_error, word_ % one_error};
  }

 private:
  static constexpr std::uint64_t one_error = capacity << 32;
  static constexpr std::uint64_t one_event = one_error * 2 * capacity;
  static_assert(one_event * capacity == std::uint64_t{1} << 63);

  std::uint64_t word_ = 0;
};

}  // namespace perdure::detail
