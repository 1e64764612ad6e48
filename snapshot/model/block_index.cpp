#include "snapshot/model/block_index.hpp"

#include <limits>

#include "schema/base/text.hpp"

namespace perdure::detail {

BlockIndex::BlockIndex(std::span<const Range> extents, std::span<const Block> blocks)
    : blocks_(blocks) {
  if (blocks.size() >= std::numeric_limits<BlockId>::max()) {
    fail(Errc::limit_exceeded, "a snapshot holds fewer than 2^32 allocations, not ", blocks.size());
  }
  BlockId next = 0;
  for (const Range extent : extents) {
    const auto is_inside = [&] {
      return next < blocks.size() && blocks[next].address < extent.end;
    };
    if (!is_inside()) continue;
    const std::size_t first = stretches_.size();
    for (Address at = extent.begin; is_inside(); at += units_in_stretch * unit_bytes) {
      Stretch stretch{next, 0};
      for (; is_inside() && blocks[next].address < at + units_in_stretch * unit_bytes; ++next) {
        stretch.beginnings |= std::uint32_t{1} << (blocks[next].address - at) / unit_bytes;
      }
      stretches_.push_back(stretch);
    }
    extents_.push_back({extent.begin, first, stretches_.size()});
    stretches_.push_back({next, 0});
  }
}

}  // namespace perdure::detail
