#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/core.hpp"
#include "gpu/cpu/locate.hpp"
#include "gpu/cpu/packed_sums.hpp"

namespace perdure::detail {

/// The content of a slot that filled up and was emptied.
struct Spill {
  std::uint32_t slot;
  PackedSums sums;
};

/// One thread's sums for every slot. These and the spills together are all that was added.
class ScratchTable {
 public:
  ScratchTable(const SlotMap& map, const Locator& locator);

  /// Appends to `spills` at most one element for each event.
  void add(std::span<const CompactEvent> events, std::vector<Spill>& spills);

  [[nodiscard]] Sums at(std::uint32_t slot) const { return slots_[slot].unpack(); }

 private:
  std::size_t add_run(std::span<const CompactEvent> events, std::vector<Spill>& spills);
  void add_scattered(std::span<const CompactEvent> events, std::vector<Spill>& spills);
  [[gnu::cold, gnu::noinline]] void spill(PackedSums& full, std::vector<Spill>& spills);

  SlotMap map_;
  Locator locator_;
  std::vector<PackedSums> slots_;
};

}  // namespace perdure::detail
