#pragma once

#include <span>
#include <vector>

#include "snapshot/capture/safety/shared_blocks.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// How the coroutine's variables lead to each block, as a plan has it. Without debug info, any word
/// may be one.
std::vector<Reach> find_reach(Program& program, const Image& image);

/// For each of a suspended coroutine's blocks, whether it can be freed when the coroutine is
/// dropped without being unwound. Those that other code may still use cannot: the blocks that the
/// coroutine no longer reaches or that only a leftover word leads to, those that a global points
/// into, and whatever they own in turn.
std::vector<bool> find_own_blocks(Program& program, const Image& image,
                                  std::span<const Reach> reach);

}  // namespace perdure::detail
