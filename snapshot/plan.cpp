#include "snapshot/plan.hpp"

#include "snapshot/block_index.hpp"
#include "snapshot/code/unwind.hpp"
#include "snapshot/reachability.hpp"

namespace perdure::detail {

namespace {

/// Everything as arrays of bytes.
Typing untyped(const Image& image, std::span<const Frame> frames) {
  constexpr std::uint32_t byte_array = 3;
  Typing typing;
  typing.tables = "\x1a\x02\x18\x08";
  typing.type_sizes = {0, 1};
  for (const Frame& frame : frames) {
    typing.frames.push_back({byte_array, static_cast<std::uint32_t>(frame.memory.size())});
  }
  typing.root = {byte_array, static_cast<std::uint32_t>(image.root.size())};
  typing.block_types.assign(image.blocks.size(), byte_array);
  return typing;
}

}  // namespace

Plan plan_snapshot(const Image& image, const SnapshotOptions& options) {
  const BlockIndex index{image.extents, image.blocks};
  Plan plan;
  plan.frames = unwind(image);
  plan.typing = untyped(image, plan.frames);
  plan.saved = options.keep_unreachable ? std::vector<bool>(image.blocks.size(), true)
                                        : find_reachable(image, index);
  return plan;
}

}  // namespace perdure::detail
