#pragma once

#include <vector>

#include "snapshot/model/block_index.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// For each of the image's blocks, whether the stack or the root may lead to it.
///
/// Any six bytes that spell an address count as a pointer, whatever their alignment and whatever
/// tag follows them. The address may be anywhere from 15 bytes before a block to one past its end.
///
/// The `known` blocks count as reached from the start. That can only add to the result, and the
/// search ends when no other block is left.
std::vector<bool> find_reachable(const Image& image, const BlockIndex& index,
                                 const std::vector<bool>& known = {});

}  // namespace perdure::detail
