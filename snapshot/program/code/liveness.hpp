#pragma once

#include <cstdint>
#include <optional>

#include "snapshot/model/image.hpp"

// What a frame's function does with its registers and stack slots once its pending call returns or
// throws, as its machine code tells. Thread-safe, and cached by return address.

namespace perdure::detail {

/// Bit n is set if the function may read all of `Registers::saved[n]` before overwriting it. Giving
/// a register back to the caller is not reading it. Empty if the code cannot be read.
std::optional<std::uint8_t> live_registers(Address return_address);

/// What a function's own instructions do with one word of the stack.
struct SlotUse {
  /// Some instruction, before or after the call, writes the whole word.
  bool is_written = false;
  /// One does on a path that the call does not lead to.
  bool is_written_earlier = false;
  /// One may read the whole word after the call, before it is overwritten.
  bool is_read_later = false;
  /// One reads that word alone, and no call on the way can have filled it through a pointer.
  bool is_read_as_it_is = false;
  /// How far below the word the nearest address lies that the function computes. The word may be
  /// part of an object there, which other code can reach.
  std::optional<std::uint64_t> object_distance;
  /// The function computes that address on a path that the call does not lead to.
  bool object_is_used_earlier = false;
};

/// Nothing uses a slot where the function keeps a register for its caller. Empty if the code cannot
/// be read.
std::optional<SlotUse> slot_use(const Frame& frame, Address slot);

/// Whether, after the call, the function may read the word at `slot` or pass on the address of the
/// `object` that it is part of, before it overwrites the word or makes another object there.
bool is_object_used_later(const Frame& frame, Address object, Address slot);

/// For a spilled address of a static's guard, which is also the end of the variable before it.
bool is_only_used_as_guard(const Frame& frame, Address slot);

/// Whether, after the call, the function may read `variable`, compute an address in it or take one
/// from its frame, before it overwrites the word at `slot`.
bool is_variable_used_later(const Frame& frame, Range variable, Address slot);

/// Whether the function reads `object` or computes an address in it while an exception from the
/// call unwinds it, as it does to run a destructor.
bool is_used_by_cleanup(const Frame& frame, Range object);

}  // namespace perdure::detail
