#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "gpu/common/accumulator.hpp"
#include "gpu/common/totals.hpp"
#include "gpu/cpu/arch/machine.hpp"
#include "gpu/cpu/scratch_table.hpp"

namespace perdure::detail {

struct CpuTuning {
  /// As in `KernelOptions`.
  unsigned max_threads = 0;
  InstructionSet instruction_set = supported_instruction_sets().front();
  /// How many events a thread takes at a time. Fewer would not repay starting it.
  std::size_t chunk_events = 128 << 10;
};

/// Shares each batch between threads that have a scratch table each, and merges those at the end.
class CpuAccumulator final : public Accumulator {
 public:
  CpuAccumulator(const Grid& grid, const CpuTuning& tuning);

  void add(std::span<const CompactEvent> events) override;
  Features finish() override;
  [[nodiscard]] KernelInfo info() const override;

 private:
  [[nodiscard]] unsigned threads_for(std::size_t batch_events) const;
  void add_spills(std::span<const Spill> spills);

  CpuTuning tuning_;
  /// What the grid leaves for the tables of threads after the first.
  std::uint64_t spare_bytes_;
  Totals totals_;
  std::mutex totals_mutex_;
  /// By thread number. A thread makes its own table, when it first has work.
  std::vector<std::optional<ScratchTable>> tables_{1};
  std::uint64_t n_events_ = 0;
};

}  // namespace perdure::detail
