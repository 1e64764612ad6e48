#pragma once

#include <cstdint>
#include <unordered_set>
#include <utility>
#include <vector>

#include "snapshot/capture/types/live_memory.hpp"
#include "snapshot/capture/types/path.hpp"

namespace perdure::detail {

/// What the typed walk knows about each block. It decides whose word counts when several pointers
/// lead to one, and keeps the walk from scanning anything twice.
class BlockClaims {
 public:
  /// Objects that a pointer or container leads to.
  struct Claim {
    Address address = 0;
    const Type* type = nullptr;
    std::uint64_t count = 1;
    bool is_array = false;
    /// An owner knows which of its storage is alive. A plain pointer or a view may dangle.
    bool is_owner = false;
  };

  explicit BlockClaims(LiveMemory& memory);

  /// Claims made from now on come only from variables that may be uninitialized.
  void start_doubting() { is_certain_ = false; }

  /// Returns whether the objects are still to be scanned.
  bool add(const Claim& claim, const Step& by) {
    return add(claim, memory_.block_at(claim.address), by);
  }
  /// The same, given the block that they lie in.
  bool add(const Claim& claim, const std::optional<BlockId>& id, const Step& by);
  /// `by` points to `address`, where the walk cannot go. `element` is the type there, if known.
  void add_unscanned(Address address, const Type* element, const Step& by);

  /// Whether a plain pointer to a `target` in this block can add nothing to what is known.
  [[nodiscard]] bool is_settled(BlockId id, const Type* target) const {
    // An array of bytes may be an arena.
    return states_[id].is_whole &&
           (types_[id]->size > 1 || target == nullptr || !target->is_traced);
  }

  /// The blocks that were reached since the last call, may hold pointers and are not explained,
  /// each with the first step that led to it.
  std::vector<std::pair<BlockId, Step>> take_unexplained();

  /// Null for a block that nothing explains.
  [[nodiscard]] const Type* type(BlockId id) const { return types_[id]; }
  [[nodiscard]] bool is_array(BlockId id) const { return states_[id].is_array; }
  [[nodiscard]] bool is_certain(BlockId id) const { return states_[id].is_certain; }
  /// Whether a container or `unique_ptr` leads to it. A `shared_ptr` may not be the only owner.
  [[nodiscard]] bool has_sole_owner(BlockId id) const { return states_[id].has_sole_owner; }

 private:
  struct State {
    /// One claim covers the block exactly. Any other type is a guess.
    bool is_whole : 1;
    bool is_owned : 1;
    bool has_sole_owner : 1;
    bool is_array : 1;
    bool is_certain : 1;
    bool is_suspect : 1;
  };

  using Part = std::pair<Address, const Type*>;
  struct PartHash {
    std::size_t operator()(const Part& part) const noexcept {
      return part.first + address_of(part.second);
    }
  };

  bool add_whole(BlockId id, const Claim& claim);
  void add_part(BlockId id, const Claim& claim, const Step& by);
  void suspect(BlockId id, const Step& by);

  LiveMemory& memory_;
  std::vector<const Type*> types_;
  std::vector<State> states_;
  /// The objects that were scanned and are not a whole block.
  std::unordered_set<Part, PartHash> parts_;
  std::vector<std::pair<BlockId, Step>> suspects_;
  bool is_certain_ = true;
};

}  // namespace perdure::detail
