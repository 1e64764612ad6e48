#pragma once

// What the runtime needs of a processor, and is too often used to be called. A port defines each of
// these in its own folder, with `switch_frame.hpp`'s functions.

#include <cstdint>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// The processor's cycle counter, which is the clock of every trace.
inline std::uint64_t read_cycles() noexcept;

/// Where every process keeps its coroutines' stacks and heaps. Neither the kernel nor `malloc` puts
/// anything there, and text rarely spells an address in it.
inline Range coroutine_area();

/// Exchanges `canary` with the value that `-fstack-protector` compares with on this thread. The
/// calling function must exchange them back before it returns.
[[gnu::always_inline]] inline void swap_canary(std::uint64_t& canary);

/// Gives the present floating-point status flags to the suspended side that is about to continue,
/// since loading different ones is slow. Its modes, such as rounding, stay its own.
[[gnu::always_inline]] inline void carry_status_flags(void* switch_frame);

}  // namespace perdure::detail

#include "runtime/arch/x86_64/machine.hpp"
