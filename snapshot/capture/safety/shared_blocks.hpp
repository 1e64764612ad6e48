#pragma once

#include <vector>

#include "snapshot/model/block_index.hpp"

namespace perdure::detail {

class Program;

/// How the coroutine's live variables lead to a block.
enum class Reach : std::uint8_t {
  none,
  untyped,    ///< Only values without a type lead to it, and they may be unused.
  temporary,  ///< One of those is a register or slot that will be read. It may be an owner.
  borrowed,   ///< They point into it, or share it through a `shared_ptr`.
  owned,      ///< It is the storage of one of their containers or `unique_ptr`s.
};

struct SharedBlock {
  BlockId id = 0;
  /// The word of the executable's variables, or of its `thread_local`s, that leads to it.
  Address global = 0;
};

/// The executable's variables but for the largest, and its `thread_local`s on this thread.
std::vector<Range> searched_globals(Program& program);

/// Finds the blocks that a global or `thread_local` seems to own, and that the coroutine refers
/// into: one for each global. A resume would bring the block back without its owner. `reach` has an
/// entry for each block.
std::vector<SharedBlock> find_shared_blocks(Program& program, const Image& image,
                                            const BlockIndex& index,
                                            const std::vector<Reach>& reach);

}  // namespace perdure::detail
