#pragma once

// Boost.Context leaves a frame at the top of each stack that it suspends, and its `fcontext_t` is
// that frame's address. What the frame holds depends on the processor.

#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// A frame from which `ontop_fcontext` goes on to call `entry(argument)` on `stack`, with this
/// thread's floating-point modes. Backtraces end at `entry`'s caller, and `entry` must not return.
void* first_frame(Range stack, void (*entry)(void*), void* argument);

/// The registers that a suspended side will continue with.
Registers registers_of(const void* switch_frame);

}  // namespace perdure::detail
