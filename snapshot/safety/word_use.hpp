#pragma once

#include <span>

#include "snapshot/types/typing.hpp"

// Whether a coroutine will use a saved word that the typed walk does not report as a pointer.

namespace perdure::detail {

enum class WordUse : std::uint8_t {
  /// Nothing suggests a use: padding, spare capacity, or what an earlier call left behind.
  leftover,
  /// An integer, part of a temporary, or anything that a stripped program can reach.
  possible,
  /// A value that the function has put aside for after its pending call.
  certain,
};

/// For a word in the memory of `frames[index]`.
WordUse use_of_stack_word(std::span<const Frame> frames, std::size_t index, Address slot,
                          const Typing& typing);

/// For a pointer in a variable whose initializer, as far as debug info tells, may still be running.
WordUse use_if_initialized(const Frame& frame, const Local& local, Address slot);

/// Whether a function keeps `local` to itself, and will not read its word at `slot` again.
bool is_dead(const Frame& frame, const Local& local, Address slot);

/// Whether an array of `type` has an integer that could hide a pointer at `offset`.
bool may_hide_pointer(const Type& type, std::uint64_t offset);

}  // namespace perdure::detail
