#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "snapshot/program/program.hpp"

namespace perdure::detail {

/// Who has a block of a coroutine that is dropped without being unwound.
enum class Ownership : std::uint8_t {
  /// The coroutine alone: its containers and `unique_ptr`s own it, and no other block leads to it.
  own,
  /// The coroutine leads to it, and other code may too. So it is with all that it reaches, where
  /// there are no types to go by.
  doubted,
  /// Other code: the coroutine no longer reaches it, or a global does.
  escaped,
};

/// Judges each block of a suspended coroutine. The runtime knows those at `owned` to be its own.
std::vector<Ownership> find_ownership(Program& program, const Image& image,
                                      std::span<const Address> owned);

}  // namespace perdure::detail
