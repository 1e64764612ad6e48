#include "snapshot/model/block_index.hpp"
#include "snapshot/arch/memory.hpp"

#include <random>

#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

TEST_CASE("the block index agrees with a search of every block") {
  using namespace detail;
  const auto seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  std::mt19937 random{seed};
  constexpr Address base = 0x1000'0000'0000;
  std::vector<Range> extents;
  std::vector<Block> blocks;
  Address end = base;
  // Some extents touch, some are empty, and some are filled only at their start.
  while (extents.size() < seed % 6) {
    const Address begin = end + random() % 2 * page_bytes;
    end = begin + (1 + random() % 2) * page_bytes;
    extents.push_back({begin, end});
    Address free_from = begin;
    for (auto count = random() % 3 * 20; count != 0; --count) {
      const Block block{align_up(free_from + 1 + random() % 40, 16),
                        random() % (random() % 8 == 0 ? 1500 : 40)};
      if (block.range().end >= end) break;
      blocks.push_back(block);
      free_from = block.range().end;
    }
  }

  const BlockIndex index{extents, blocks};
  std::vector<Address> wrong;
  for (Address address = base - 32; address < end + 1024; ++address) {
    const auto block =
        std::ranges::lower_bound(blocks, address, {}, [](Block each) { return each.range().end; });
    std::optional<BlockId> expected;
    if (block != blocks.end() && block->address <= address) expected = block - blocks.begin();
    if (index.find(address) != expected) wrong.push_back(address);
  }
  CHECK(wrong == std::vector<Address>{});
  CHECK(!index.find(0));
  CHECK(!index.find(UINT64_MAX));
}

}  // namespace
}  // namespace perdure::test
