#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpu/common/core.hpp"
#include "gpu/cpu/arch/machine.hpp"
#include "gpu/cpu/event_bins.hpp"
#include "gpu/cpu/packed_sums.hpp"

namespace perdure::detail {

/// Sums that are not kept in the table, such as those of a slot that filled up and was emptied.
struct Spill {
  std::uint32_t slot;
  Sums sums;
};

/// One thread's sums for every slot. After `empty_bins`, these and the spills together are all that
/// was added.
class ScratchTable {
 public:
  ScratchTable(const SlotMap& map, InstructionSet instruction_set);

  void add(std::span<const CompactEvent> events, std::vector<Spill>& spills);
  void empty_bins(std::vector<Spill>& spills);

  [[nodiscard]] Sums at(std::uint32_t slot) const { return slots_[slot].unpack(); }

 private:
  SlotMap map_;
  InstructionSet instruction_set_;
  /// On the heap, so that a later job can reuse the pages.
  std::vector<PackedSums> slots_;
  /// Made when they are first needed.
  std::unique_ptr<EventBins> bins_;
};

}  // namespace perdure::detail
