#include "snapshot/block_index.hpp"

#include <bit>
#include <limits>

#include "schema/text.hpp"

namespace perdure::detail {

BlockIndex::BlockIndex(std::span<const Range> extents, std::span<const Block> blocks)
    : extents_(extents), blocks_(blocks) {
  if (blocks.size() >= std::numeric_limits<BlockId>::max()) {
    fail(Errc::limit_exceeded, "a snapshot holds fewer than 2^32 allocations, not ", blocks.size());
  }
  granules_.reserve(extents.size());
  BlockId next = 0;
  for (const Range extent : extents) {
    BlockId end = next;
    while (end < blocks.size() && blocks[end].address < extent.end) ++end;
    const auto size_log2 = static_cast<unsigned>(std::bit_width(extent.size() / (end - next + 1)));
    granules_.push_back({first_block_.size(), size_log2});
    for (Address at = extent.begin; at < extent.end; at += std::uint64_t{1} << size_log2) {
      while (next < end && blocks[next].range().end < at) ++next;
      first_block_.push_back(next);
    }
    next = end;
  }
  first_block_.push_back(next);
}

}  // namespace perdure::detail
