#pragma once

#include <cstdint>

namespace perdure::detail {

/// The processor's cycle counter, which is the clock of every trace.
inline std::uint64_t read_cycles() noexcept { return __builtin_ia32_rdtsc(); }

}  // namespace perdure::detail
