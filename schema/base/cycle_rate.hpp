#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace perdure::detail {

/// Nanoseconds per cycle, in fixed point, so that every machine converts a trace alike. Results
/// round down, and stop at the largest 64-bit value.
class CycleRate {
 public:
  CycleRate() = default;
  /// `cycles` must not be 0.
  CycleRate(std::uint64_t ns, std::uint64_t cycles)
      : scaled_(saturate((Wide{ns} << fraction_bits) / cycles)) {}

  static CycleRate per_second(std::uint64_t cycles) { return {1'000'000'000, cycles}; }

  /// The time `cycles` after `base_ns`.
  [[nodiscard]] std::uint64_t to_ns(std::uint64_t cycles, std::uint64_t base_ns = 0) const {
    return saturate((Wide{cycles} * scaled_ >> fraction_bits) + base_ns);
  }

 private:
  __extension__ using Wide = unsigned __int128;
  static constexpr int fraction_bits = 40;

  static std::uint64_t saturate(Wide value) {
    return std::min<Wide>(value, std::numeric_limits<std::uint64_t>::max());
  }

  std::uint64_t scaled_ = 0;
};

}  // namespace perdure::detail
