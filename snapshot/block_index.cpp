#include "snapshot/block_index.hpp"

#include <algorithm>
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

std::optional<BlockId> BlockIndex::find(Address address) const {
  const auto extent = std::partition_point(extents_.begin(), extents_.end(),
                                           [&](Range range) { return range.end <= address; });
  if (extent == extents_.end() || address < extent->begin) return std::nullopt;

  const Granules& granules = granules_[static_cast<std::size_t>(extent - extents_.begin())];
  const std::size_t granule = granules.first + ((address - extent->begin) >> granules.size_log2);
  const auto block = std::partition_point(
      blocks_.begin() + first_block_[granule], blocks_.begin() + first_block_[granule + 1],
      [&](const Block& candidate) { return candidate.range().end < address; });
  if (block == blocks_.end() || address < block->address) return std::nullopt;
  return static_cast<BlockId>(block - blocks_.begin());
}

}  // namespace perdure::detail
