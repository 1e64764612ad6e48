#pragma once

#include <cstdint>
#include <optional>

#include "snapshot/image.hpp"

// What a frame's function does with its registers and stack slots once its pending call returns or
// throws, as its machine code tells. Thread-safe, and cached by return address.

namespace perdure::detail {

/// Bit n is set if the function may read all of `Registers::saved[n]` before overwriting it. Giving
/// a register back to the caller is not reading it. Empty if the code cannot be read.
std::optional<std::uint8_t> live_registers(Address return_address);

/// Whether an instruction that names the word at `slot` may read all of it before it is
/// overwritten.
bool is_read_later(const Frame& frame, Address slot);

/// Whether the function computes an address in `bytes`, through which other code could reach them.
/// True if the code cannot be read.
bool is_address_taken(const Frame& frame, Range bytes);

/// Whether the function keeps `variable` to itself, and will not read its word at `slot` again.
bool is_dead(const Frame& frame, Range variable, Address slot);

}  // namespace perdure::detail
