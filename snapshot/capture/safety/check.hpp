#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_set>
#include <vector>

#include "snapshot/capture/safety/findings.hpp"
#include "snapshot/capture/safety/shared_blocks.hpp"
#include "snapshot/capture/types/typing.hpp"

namespace perdure::detail {

/// The checks on one snapshot. Construct it, let it observe the typed walk, and finish it.
///
/// `finish` throws `Errc::snapshot_refused` with all that the coroutine holds and that would resume
/// wrongly, unless `refuses` is false. Nothing changes the coroutine.
class SafetyCheck final : public HazardObserver {
 public:
  SafetyCheck(Program& program, const Image& image, const BlockIndex& index,
              std::span<const Frame> frames, bool refuses);

  bool is_finished_with(const Local& local, std::size_t frame) override;
  void variable_lent(Address target) override { lent_.insert(target); }
  void outside_pointer(Address target, Pointer kind, const Sighting& where) override;
  void opaque_bytes(Range bytes, Opaque kind, const Sighting& where) override;
  void spare_capacity(Range bytes) override { spare_.push_back(bytes); }
  void elements_removed(Range bytes) override { removed_.push_back(bytes); }
  void resource(std::uint64_t handle, Resource kind, const Sighting& where) override;
  void root_typed(const Type* type) override;
  void block_typed(BlockId id, const Type* type, bool is_owned) override;

  /// `is_saved` has an entry for each of the image's blocks.
  ResumeConditions finish(const Typing& typing, const std::vector<bool>& is_saved);
  /// After `finish`.
  std::vector<Reach> take_reach() { return std::move(reach_); }

 private:
  /// A pointer in a variable that only the holder of the variable's address could read again.
  struct Doubt {
    Range variable;
    Address target = 0;
    std::string subject;
    /// The variable's frame, if its registers are known not to lead to a use.
    const Frame* cleared = nullptr;
  };

  /// A foreign word in a block that is alive, where no type says that there is a pointer.
  struct Suspect {
    BlockId block = 0;
    Address at = 0;
  };
  /// Live memory whose pointers the typed walk did not follow.
  struct Unfollowed {
    Range bytes;
    WordUse use = WordUse::possible;
  };

  /// Whether a resume replaces this value where the stack has it.
  [[nodiscard]] bool is_replaced(std::uint64_t value) const;
  /// The descriptor of a `FILE` at `stream`, or -1 if none can be there.
  [[nodiscard]] int descriptor_at(Address stream);
  [[nodiscard]] bool may_be_unset(const Sighting& element) const;
  [[nodiscard]] WordUse use_of(const Sighting& where) const;

  void check_library_frames();
  void check_doubts();
  void check_holding(const Typing& typing, const Holding& holding);
  void check_lost_variables(const Typing& typing);
  void check_shared_blocks(const Typing& typing);
  void check_registers(const Typing& typing, std::size_t index);
  void check_frame_words(const Typing& typing, const StackWords& words, std::size_t index);
  /// `block` is the one that `bytes` are, if any.
  void check_integers(Range bytes, const Type* type, std::optional<BlockId> block,
                      const Findings::Subject& subject);
  void check_suspects(const std::vector<bool>& is_saved);
  /// Whether the call that allocated the block shows that it is for text or numbers.
  [[nodiscard]] bool is_for_plain_data(const Block& block) const;
  void check_untyped_blocks(const Typing& typing, const std::vector<bool>& is_saved);

  /// The block that `value` points into, if nothing is known to lead to it yet.
  [[nodiscard]] std::optional<BlockId> unreached_block(std::uint64_t value) const;
  void reach_untyped(BlockId id, WordUse use);

  Program& program_;
  Liveness& liveness_;
  const Image& image_;
  const BlockIndex& index_;
  std::span<const Frame> frames_;
  Findings findings_;
  Range most_of_heap_;
  /// One for each block.
  std::vector<Reach> reach_;
  std::vector<Unfollowed> unfollowed_;
  /// Blocks without a type that a word leads to which is likely to be used.
  std::unordered_set<BlockId> in_use_;
  std::vector<Suspect> suspects_;
  std::vector<Range> spare_;
  std::vector<Range> removed_;
  /// How many offences each variable has led to. Null stands for the root.
  std::map<const Local*, std::size_t> offence_counts_;
  /// The descriptors of the files that are offences already.
  std::set<int> refused_descriptors_;
  /// Where the blocks begin that live pointers lead to, and that the walk could not scan.
  std::unordered_set<Address> unexplained_;
  std::vector<Doubt> doubts_;
  /// The addresses in variables that live pointers have.
  std::set<Address> lent_;
};

}  // namespace perdure::detail
