#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "snapshot/model/image.hpp"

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
  /// Blocks begin on multiples of this.
  static constexpr std::uint64_t unit_bytes = 16;
  static constexpr std::uint64_t units_in_stretch = 32;

  /// Which blocks begin in 512 bytes of an extent.
  struct Stretch {
    /// How many of the list's begin before it.
    BlockId earlier = 0;
    /// A bit for each unit.
    std::uint32_t beginnings = 0;
  };
  /// An extent's stretches go as far as its last block's beginning, and one more stands for the
  /// rest.
  struct Stretches {
    Address begin = 0;
    std::size_t first = 0;
    std::size_t last = 0;
  };

  /// `std::popcount` is a library call where the processor may lack the instruction.
  static constexpr std::uint32_t count_bits(std::uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
  }

  std::span<const Block> blocks_;
  /// Only those that have blocks.
  std::vector<Stretches> extents_;
  std::vector<Stretch> stretches_;
};

// Pointers lead anywhere, so this avoids branches on where.
[[gnu::always_inline]] inline std::optional<BlockId> BlockIndex::find(Address address) const {
  if (blocks_.empty() || address < blocks_.front().address) return std::nullopt;
  const Stretches* extent = extents_.data();
  for (std::size_t count = extents_.size(); count > 1; count -= count / 2) {
    extent += extent[count / 2].begin <= address ? count / 2 : 0;
  }

  const std::uint64_t unit = (address - extent->begin) / unit_bytes;
  const Stretch stretch =
      stretches_[std::min(extent->first + unit / units_in_stretch, extent->last)];
  const std::uint32_t begun = stretch.beginnings
                              << (units_in_stretch - 1 - unit % units_in_stretch);
  const BlockId id = stretch.earlier + count_bits(begun) - 1;
  if (address > blocks_[id].range().end) return std::nullopt;
  return id;
}

}  // namespace perdure::detail
