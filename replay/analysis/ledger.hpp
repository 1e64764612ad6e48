#pragma once

#include <perdure/allocation_span.hpp>

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "replay/analysis/usage.hpp"

namespace perdure::detail {

/// When and where a span ran.
struct SpanTime {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t thread = 0;

  /// Whether this operation, though delivered later, may have taken effect before `earlier`.
  [[nodiscard]] bool may_precede(const SpanTime& earlier) const;
};

/// Follows the blocks of one allocator. It takes spans in the order of delivery, which across
/// threads is not always the order of their effects. It remembers each address until its owner's
/// next lifecycle span.
class Ledger {
 public:
  /// Spans before `whole_from_ns` may be missing, so no fault is concluded from the lack of one.
  Ledger(AllocatorId id, AllocatorUsage& usage, std::uint64_t whole_from_ns = 0)
      : id_(id), usage_(usage), whole_from_ns_(whole_from_ns) {}

  void add(const AllocationEvent& span, const SpanTime& time);

  /// A `coroutine:escaped_block`, given as its allocation. Without `spans_recorded` its free would
  /// not be seen, so it is only counted.
  void add_escaped(const AllocationEvent& block, const SpanTime& time, bool spans_recorded);

  /// Reports what is left. `closed` says that the recorder ended the trace.
  void finish(bool closed);

 private:
  struct Block {
    std::uint64_t bytes = 0;
    std::uint64_t site = 0;
    std::uint64_t generation = 0;
    std::uint64_t operation_id = 0;
    SpanTime time;
  };

  enum class State : std::uint8_t {
    unknown,
    live,
    escaped,  ///< Live, though its owner has let go of it.
    freed,
    orphaned,  ///< Its owner ended. That is a leak unless a free still comes.
  };

  /// A free of what was not live, which the allocation on another thread may yet explain.
  struct EarlyFree {
    FaultPlace place;
    FaultCount count;
    SpanTime time;
  };

  /// What is known of one address.
  struct Slot {
    State state = State::unknown;
    /// Frees that are still to come for blocks whose address has been given out again.
    std::uint32_t frees_owed = 0;
    /// The same for empty blocks, which may share their address.
    std::uint32_t empty_frees_owed = 0;
    std::uint64_t cookie = 0;
    /// When an event last showed the block to be allocated, or to be freed.
    std::uint64_t seen_ns = 0;
    Block block;
    std::vector<EarlyFree> early_frees;

    [[nodiscard]] bool is_live() const { return state == State::live || state == State::escaped; }
  };

  struct Holder {
    std::unordered_set<std::uint64_t> addresses;
    /// Its last lifecycle span. An allocation after an `end` is a resume, and undoes it.
    LifecycleDisposition last_change = LifecycleDisposition::none;
    SpanTime changed;
  };

  void allocate(std::uint64_t address, std::uint64_t cookie, const Block& block, bool is_new);
  /// Gives the block that it freed, if that is known.
  std::optional<Block> take_back(const AllocationEvent& span, const SpanTime& time);
  void free_what_is_not_live(Slot& slot, const AllocationEvent& span, const SpanTime& time);
  void change_lifecycle(const AllocationEvent& span, const SpanTime& time);

  /// Whether spans since then may be missing.
  [[nodiscard]] bool precedes_gap(std::uint64_t unix_ns) const { return unix_ns < whole_from_ns_; }

  Slot& claim(std::uint64_t address, std::uint64_t cookie);
  void release(Slot& slot, State state);
  /// Reports what was in doubt at an address, before it is forgotten.
  void settle(std::uint64_t address, const Slot& slot);
  /// For a fault that a free would have averted.
  void report_unfreed(AllocationFault fault, std::uint64_t address, const Slot& slot);
  template <class Change>
  void change_usages(std::uint64_t cookie, const Block& block, const Change& change);

  AllocatorId id_;
  AllocatorUsage& usage_;
  std::uint64_t whole_from_ns_;
  std::unordered_map<std::uint64_t, Slot> slots_;
  std::unordered_map<std::uint64_t, Holder> holders_;
};

}  // namespace perdure::detail
