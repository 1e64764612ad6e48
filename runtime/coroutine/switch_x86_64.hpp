#pragma once

// Everything about switching stacks that is particular to x86-64.
//
// Boost.Context suspends by pushing this frame, and a context is its address:
//
//   mxcsr, x87 control word | (newer versions: a canary) | r12 r13 r14 r15 rbx rbp | return address

#include <xmmintrin.h>

#include <boost/context/detail/fcontext.hpp>

#include <cstdint>

#include "snapshot/image.hpp"

namespace perdure::detail {

using SavedContext = boost::context::detail::fcontext_t;
using Transfer = boost::context::detail::transfer_t;

/// A context that calls `entry` on `stack`.
inline SavedContext make_context(Range stack, void (*entry)(Transfer)) {
  return boost::context::detail::make_fcontext(pointer_to(stack.end), stack.size(), entry);
}

/// Continues `target`, and returns the context that continued this one.
[[gnu::always_inline]] inline SavedContext switch_to(SavedContext target) {
  // Loading an MXCSR that differs from the present one is slow, and one inexact operation on either
  // side is enough to differ. So its status flags pass through; the modes stay the target's own.
  constexpr std::uint32_t status_flags = 0x3f;
  auto& mxcsr = *static_cast<std::uint32_t*>(target);
  mxcsr = (mxcsr & ~status_flags) | (_mm_getcsr() & status_flags);
  return boost::context::detail::jump_fcontext(target, nullptr).fctx;
}

/// Sets the value that `-fstack-protector` compares with, and returns the one before.
[[gnu::always_inline]] inline std::uint64_t exchange_canary(std::uint64_t canary) {
  std::uint64_t before = 0;
  asm volatile("movq %%fs:0x28, %0\n\tmovq %1, %%fs:0x28" : "=&r"(before) : "r"(canary) : "memory");
  return before;
}

/// The registers that a suspended context will continue with.
inline Registers registers_of(SavedContext context) {
  // A new context holds its entry function in the place of rbx, which shows the frame's version.
  static const std::ptrdiff_t rbx_index = [] {
    alignas(16) std::array<std::uint64_t, 32> stack{};
    void (*const entry)(Transfer) = [](Transfer) {};
    const auto* frame = static_cast<const std::uint64_t*>(
        make_context({address_of(stack.data()), address_of(stack.data() + stack.size())}, entry));
    std::ptrdiff_t index = 0;
    while (frame[index] != address_of(entry)) ++index;
    return index;
  }();

  const std::uint64_t* rbx = static_cast<const std::uint64_t*>(context) + rbx_index;
  return {.pc = rbx[2],
          .sp = address_of(rbx + 3),
          .saved = {rbx[0], rbx[1], rbx[-4], rbx[-3], rbx[-2], rbx[-1]}};
}

}  // namespace perdure::detail
