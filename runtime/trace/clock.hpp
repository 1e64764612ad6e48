#pragma once

#include <cstdint>

#include "schema/trace_types.hpp"

namespace perdure::detail {

/// The cycle counter and a system clock, read at one moment.
struct ClockSample {
  std::uint64_t cycles = 0;
  std::uint64_t ns = 0;
};

/// The cycle counter and Unix time.
ClockSample sample_real_time() noexcept;

/// Measures the cycle counter against the system's clocks, which takes two milliseconds.
NominalClock measure_clock() noexcept;

}  // namespace perdure::detail
