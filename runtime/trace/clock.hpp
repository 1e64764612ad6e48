#pragma once

#include <cstdint>

#include "runtime/arch/machine.hpp"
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

/// Sets what `ns_since` goes by: when the trace began, and its clock.
void start_durations(std::uint64_t trace_start_cycles, const NominalClock& clock) noexcept;

/// Only the part inside the trace counts: the start may be earlier, or another machine's.
std::uint64_t ns_since(std::uint64_t start_cycles, std::uint64_t now = read_cycles()) noexcept;

}  // namespace perdure::detail
