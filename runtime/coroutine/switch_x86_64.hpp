#pragma once

// Everything about switching stacks that is particular to x86-64.
//
// The processor predicts a `ret` from the calls that it has seen, so each `ret` from a frame that
// was entered before a switch is mispredicted, at about the cost of a whole round trip. The
// routines here therefore go back by a jump, and should themselves be reached by tail calls.

#include <emmintrin.h>

#include <cstddef>
#include <cstdint>
#include <new>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

class Fiber;

/// What a switch leaves at the top of the stack that it suspends, lowest address first.
struct SwitchFrame {
  std::uint32_t mxcsr = 0;
  std::uint16_t x87_control = 0;
  /// The value that `-fstack-protector` compares with.
  std::uint64_t canary = 0;
  decltype(Registers::saved) saved{};
  Address return_address = 0;
};
static_assert(sizeof(SwitchFrame) == 72, "switch_x86_64.cpp has the same layout");

/// Continues `other_side`, whose own switch returns true, and puts the caller's frame in its place.
/// The two are alike, and apart only because a jump that has one target is predicted sooner.
bool switch_in(SwitchFrame*& other_side) asm("perdure_switch_in");
bool switch_out(SwitchFrame*& other_side) asm("perdure_switch_out");

/// The same, but the other side's switch runs `function(fiber)`, and returns or throws as it does.
bool switch_and_call(SwitchFrame*& other_side, Fiber& fiber,
                     bool (*function)(Fiber&)) asm("perdure_switch_and_call");

/// The outermost frame of every stack. It calls the function in rbx with the argument in r12.
void switch_origin() asm("perdure_switch_origin");

/// A frame that calls `entry(fiber)` on `stack`, with this thread's floating-point modes.
inline SwitchFrame* first_frame(Range stack, std::uint64_t canary, Fiber& fiber,
                                void (*entry)(Fiber&)) {
  auto* frame = new (pointer_to(stack.end - sizeof(SwitchFrame)))
      SwitchFrame{.mxcsr = _mm_getcsr(),
                  .canary = canary,
                  .saved = {address_of(entry), 0, address_of(&fiber)},
                  .return_address = address_of(&switch_origin)};
  asm volatile("fnstcw %0" : "=m"(frame->x87_control));
  return frame;
}

/// The registers that a suspended side will continue with.
inline Registers registers_of(const SwitchFrame& frame) {
  return {.pc = frame.return_address, .sp = address_of(&frame + 1), .saved = frame.saved};
}

/// Two pieces of memory that each fit in one register, at any alignment.
class PiecePair {
 public:
  static constexpr std::size_t bytes = sizeof(__m128i);

  PiecePair(void* one, void* other)
      : one_(static_cast<__m128i_u*>(one)), other_(static_cast<__m128i_u*>(other)) {}

  [[nodiscard]] PiecePair next() const { return {one_ + 1, other_ + 1}; }

  void swap() const {
    const __m128i kept = _mm_loadu_si128(one_);
    _mm_storeu_si128(one_, _mm_loadu_si128(other_));
    _mm_storeu_si128(other_, kept);
  }

  /// Whether swapping them would change nothing.
  friend bool are_alike(PiecePair first, PiecePair second) {
    return _mm_movemask_epi8(_mm_and_si128(first.compare(), second.compare())) == 0xffff;
  }

 private:
  [[nodiscard]] __m128i compare() const {
    return _mm_cmpeq_epi8(_mm_loadu_si128(one_), _mm_loadu_si128(other_));
  }

  __m128i_u* one_;
  __m128i_u* other_;
};

}  // namespace perdure::detail
