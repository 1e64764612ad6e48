#pragma once

#include <vector>

#include "snapshot/program/program.hpp"

namespace perdure::detail {

/// For each of a suspended coroutine's blocks, whether it can be freed when the coroutine is
/// dropped without being unwound. Those that other code may still use cannot: the blocks that the
/// coroutine no longer reaches or that only a leftover word leads to, those that a global points
/// into, and whatever they own in turn.
std::vector<bool> find_own_blocks(Program& program, const Image& image);

}  // namespace perdure::detail
