#pragma once

// Blocks of the C library's `malloc`, found from words that may or may not point to one. Other
// threads may free them at any time, so the kernel does the reading.

#include <cstddef>
#include <span>
#include <vector>

#include "snapshot/program/elf/module.hpp"

namespace perdure::detail {

/// Returns false unless all of `out` could be read from `address`.
bool read_if_mapped(Address address, std::span<std::byte> out);

/// A test that needs no memory, and that most other words fail.
bool may_be_block(std::uint64_t word);

/// The block that starts at `address`, or an empty range.
Range block_at(Address address);

/// Adds the aligned words of `bytes` that may be blocks.
void find_block_pointers(std::span<const std::byte> bytes, std::vector<Address>& found);

/// What the executable's variables, and this thread's, point to: directly, or from the start of one
/// block. Sorted. The objects of `perdure::External` are further away than that.
std::vector<Address> find_held_blocks(const LoadedModules& modules,
                                      std::span<const Range> variables);

}  // namespace perdure::detail
