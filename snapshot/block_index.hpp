#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "snapshot/image.hpp"

namespace perdure::detail {

/// A block's position in the list that a `BlockIndex` was built on.
using BlockId = std::uint32_t;

/// Finds the block that an address points into, in time that does not grow with an extent's blocks.
class BlockIndex {
 public:
  /// Both lists are as `Image` describes them, and must outlive the index.
  BlockIndex(std::span<const Range> extents, std::span<const Block> blocks);

  /// Interior and one-past-the-end addresses count.
  [[nodiscard]] std::optional<BlockId> find(Address address) const;

 private:
  /// An extent cut into equal granules, about as many as it has blocks.
  struct Granules {
    std::size_t first = 0;
    unsigned size_log2 = 0;
  };

  std::span<const Range> extents_;
  std::span<const Block> blocks_;
  std::vector<Granules> granules_;
  /// For each granule, the first block that does not end before it.
  std::vector<BlockId> first_block_;
};

inline std::optional<BlockId> BlockIndex::find(Address address) const {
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
