#pragma once

#include <optional>
#include <vector>

#include "snapshot/block_index.hpp"

namespace perdure::detail {

/// How much of a block the coroutine's live variables account for.
enum class Reach : std::uint8_t {
  none,
  untyped,  ///< Only values without a type lead to it, such as temporaries.
  part,     ///< They point into it, as a reference to an element does.
  whole,    ///< They give all of it a type.
};

struct SharedBlock {
  BlockId id = 0;
  /// The word of the executable's variables that leads to it.
  Address global = 0;
};

/// Finds a block that a global container seems to own, and that the coroutine refers into. A resume
/// would bring the block back without the container. `reach` has an entry for each block.
std::optional<SharedBlock> find_shared_block(const Image& image, const BlockIndex& index,
                                             const std::vector<Reach>& reach);

}  // namespace perdure::detail
