#include "snapshot/capture/types/block_claims.hpp"

namespace perdure::detail {
namespace {

bool shares_its_target(const Step& step) {
  return step.type->form == Form::shared_pointer || step.type->form == Form::weak_pointer;
}

}  // namespace

BlockClaims::BlockClaims(LiveMemory& memory)
    : memory_(memory), types_(memory.image().blocks.size()), states_(types_.size()) {}

bool BlockClaims::add(const Claim& claim, const std::optional<BlockId>& id, const Step& by) {
  if (claim.type->size == 0) return false;
  if (id) {
    if (is_certain_) states_[*id].is_certain = true;
    if (is_certain_ && claim.is_owner && !shares_its_target(by)) states_[*id].has_sole_owner = true;
    if (!claim.is_owner && is_settled(*id, claim.type)) return false;
    const Block& block = memory_.image().blocks[*id];
    if (block.address == claim.address && block.size == claim.count * claim.type->size) {
      return add_whole(*id, claim);
    }
    add_part(*id, claim, by);
  }
  return !claim.type->is_traced || parts_.emplace(claim.address, claim.type).second;
}

bool BlockClaims::add_whole(BlockId id, const Claim& claim) {
  State& state = states_[id];
  if (state.is_owned) {
    // Only an arena that one object fills has two owners.
    return !is_settled(id, claim.type) && parts_.emplace(claim.address, claim.type).second;
  }
  state.is_whole = true;
  state.is_owned = claim.is_owner;
  state.is_array = claim.is_array;
  types_[id] = claim.type;
  return true;
}

void BlockClaims::add_part(BlockId id, const Claim& claim, const Step& by) {
  if (states_[id].is_whole) return;
  if (claim.type->is_traced) suspect(id, by);
  // A pointer to the start of a block is often all that there is of an array.
  const Block& block = memory_.image().blocks[id];
  if (types_[id] == nullptr && by.type->form != Form::reference && block.address == claim.address &&
      block.size % claim.type->size == 0) {
    types_[id] = claim.type;
    states_[id].is_array = true;
  }
}

void BlockClaims::add_unscanned(Address address, const Type* element, const Step& by) {
  const auto id = memory_.block_at(address);
  if (!id || address == memory_.image().blocks[*id].range().end) return;
  if (is_certain_) states_[*id].is_certain = true;
  if (is_certain_ && (by.type->form == Form::vector || by.type->form == Form::unique_pointer)) {
    states_[*id].has_sole_owner = true;
  }
  if (element == nullptr || element->size == 0) return suspect(*id, by);
  add_part(*id, {address, element}, by);
}

void BlockClaims::suspect(BlockId id, const Step& by) {
  if (states_[id].is_whole || states_[id].is_suspect) return;
  states_[id].is_suspect = true;
  suspects_.emplace_back(id, by);
}

std::vector<std::pair<BlockId, Step>> BlockClaims::take_unexplained() {
  std::erase_if(suspects_, [&](const auto& suspect) { return states_[suspect.first].is_whole; });
  return std::exchange(suspects_, {});
}

}  // namespace perdure::detail
