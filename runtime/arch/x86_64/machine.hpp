#pragma once

// The definitions for runtime/arch/machine.hpp, which is the header to include.

#include <cstdint>

#include "snapshot/model/sanitizers.hpp"

namespace perdure::detail {

inline std::uint64_t read_cycles() noexcept { return __builtin_ia32_rdtsc(); }

// The kernel maps downward from near 0x7fff'ffff'f000, or, if the stack has no limit, from just
// below 0x1555'5555'6000. Its legacy layout maps upward from 0x2aaa'aaaa'b000.
inline Range coroutine_area() {
  return sanitized() ? Range{0x5510'0000'0000, 0x5550'0000'0000}
                     : Range{0x1600'0000'0000, 0x2000'0000'0000};
}

[[gnu::always_inline]] inline void swap_canary(std::uint64_t& canary) {
  std::uint64_t earlier = 0;
  asm volatile("mov %%fs:0x28, %0; mov %1, %%fs:0x28" : "=&r"(earlier) : "r"(canary) : "memory");
  canary = earlier;
}

[[gnu::always_inline]] inline void carry_status_flags(void* switch_frame) {
  constexpr std::uint32_t flags = 0x3f;
  // Boost.Context's frame begins with MXCSR.
  auto& mxcsr = *static_cast<std::uint32_t*>(switch_frame);
  mxcsr = (mxcsr & ~flags) | (__builtin_ia32_stmxcsr() & flags);
}

}  // namespace perdure::detail
