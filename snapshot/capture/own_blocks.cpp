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

std::vector<Ownership> find_ownership(Program& program, const Image& image,
                                      std::span<const Address> owned) {
  if (image.blocks.empty()) return {};
  std::vector<Reach> reach = find_reach(program, image);
  const BlockIndex index{image.extents, image.blocks};
  for (const Address block : owned) {
    if (const auto id = index.find(block)) reach[*id] = Reach::owned;
  }

  std::vector<Ownership> ownership(image.blocks.size(), Ownership::own);
  std::vector<BlockId> pending;
  const auto give_up = [&](BlockId id, Ownership how) {
    // A container may be the coroutine's, or lie in a block that it shares.
    if (reach[id] == Reach::owned) how = Ownership::doubted;
    if (ownership[id] >= how) return;
    ownership[id] = how;
    pending.push_back(id);
  };
  for (BlockId id = 0; id < reach.size(); ++id) {
    if (reach[id] == Reach::owned) continue;
    give_up(id, reach[id] == Reach::none ? Ownership::escaped : Ownership::doubted);
  }
  if (pending.empty()) return ownership;
  for (const Range globals : searched_globals(program)) {
    for_each_word(globals, image.coroutine_area, [&](Address, std::uint64_t value) {
      if (const auto id = index.find(value)) give_up(*id, Ownership::escaped);
    });
  }
  while (!pending.empty()) {
    const BlockId holder = pending.back();
    pending.pop_back();
    const auto follow = [&](Address, std::uint64_t value) {
      const auto id = index.find(value);
      if (!id) return;
      give_up(*id, image.blocks[*id].address == value ? ownership[holder] : Ownership::doubted);
    };
    for_each_word(image.blocks[holder].range(), image.coroutine_area, follow);
  }
  return ownership;
}

}  // namespace perdure::detail
