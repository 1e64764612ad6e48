#pragma once

// Blocks of the process's `malloc`, found from words that may or may not point to one. Other
// threads may free them at any time, so the kernel does the reading.

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/outside/libraries/block_marks.hpp"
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

/// The block that starts at `address` or a little before it, as one with a header of its owner's
/// does. Otherwise an empty range.
Range block_around(Address address);

/// The start of the nearest marked block that `block_around` might find, if a library took it and
/// its mark is `least` or later. Otherwise 0. It is fast, and calls no library.
Address library_block_near(Address address, BlockMark least);

/// Whether a chain of pointers leads from one of the objects at `roots` to the block at `block`. It
/// gives up after a few thousand blocks.
bool leads_to_block(std::vector<Address> roots, Address block);

/// What the executable's variables, and this thread's, lead to. The objects of `perdure::External`
/// are further away than these.
struct HeldBlocks {
  /// The blocks that they point to, in address order.
  std::vector<Range> near;
  /// The addresses that are at the start of those blocks, in order.
  std::vector<Address> far;

  /// An address from which `block_around` finds the block that has `address`, or 0.
  [[nodiscard]] Address find(Address address) const;
};

HeldBlocks find_held_blocks(const LoadedModules& modules, std::span<const Range> variables);

}  // namespace perdure::detail
