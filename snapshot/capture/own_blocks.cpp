#include "snapshot/capture/own_blocks.hpp"

#include "snapshot/capture/plan.hpp"
#include "snapshot/capture/reachability.hpp"
#include "snapshot/model/block_index.hpp"

namespace perdure::detail {
namespace {

/// How the coroutine's variables lead to each block, as a plan has it. Without debug info, any word
/// may be one.
std::vector<Reach> find_reach(Program& program, const Image& image) {
  if (program.not_pinned_because().empty()) {
    try {
      Plan plan = plan_snapshot(program, image, {.checks = false});
      if (plan.typing.has_debug_info) return std::move(plan.reach);
    } catch (const Error&) {
      // Then only its words can tell.
    }
  }
  std::vector<Reach> reach;
  for (const bool reached : find_reachable(image, BlockIndex{image.extents, image.blocks})) {
    reach.push_back(reached ? Reach::untyped : Reach::none);
  }
  return reach;
}

}  // namespace

std::vector<bool> find_own_blocks(Program& program, const Image& image) {
  if (image.blocks.empty()) return {};
  const std::vector<Reach> reach = find_reach(program, image);
  const BlockIndex index{image.extents, image.blocks};

  std::vector<bool> own(image.blocks.size(), true);
  std::vector<BlockId> pending;
  const auto give_up = [&](BlockId id) {
    // What the coroutine's containers own stays its own, even if something else points to it.
    if (!own[id] || reach[id] == Reach::owned) return;
    own[id] = false;
    pending.push_back(id);
  };
  for (BlockId id = 0; id < own.size(); ++id) {
    if (reach[id] == Reach::none) give_up(id);
  }
  const bool owns_all = std::ranges::all_of(reach, [](Reach how) { return how == Reach::owned; });
  if (owns_all) return own;
  for (const Range globals : searched_globals(program)) {
    for_each_word(globals, image.coroutine_area, [&](Address, std::uint64_t value) {
      if (const auto id = index.find(value)) give_up(*id);
    });
  }
  while (!pending.empty()) {
    const Range holder = image.blocks[pending.back()].range();
    pending.pop_back();
    for_each_word(holder, image.coroutine_area, [&](Address, std::uint64_t value) {
      const auto id = index.find(value);
      if (id && image.blocks[*id].address == value) give_up(*id);
    });
  }
  return own;
}

}  // namespace perdure::detail
