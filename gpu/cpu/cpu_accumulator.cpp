#include "gpu/cpu/cpu_accumulator.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "gpu/common/host.hpp"

namespace perdure::detail {

CpuAccumulator::CpuAccumulator(const Grid& grid, const CpuTuning& tuning)
    : tuning_(tuning),
      spare_bytes_(check_grid(grid, sizeof(PackedSums))),
      totals_(grid, thread_limit(tuning.max_threads)) {}

unsigned CpuAccumulator::threads_for(std::size_t batch_events) const {
  // Clearing and merging a table costs about as much as one event for each of its slots.
  const std::uint64_t n_slots = totals_.map().n_slots();
  const auto worth_a_table = n_events_ / n_slots;
  const auto thread_bytes = n_slots * sizeof(PackedSums) + EventBins::bytes_for(n_slots);
  const auto fit_in_memory = 1 + spare_bytes_ / 2 / thread_bytes;
  const auto useful = std::min({batch_events / tuning_.chunk_events, worth_a_table, fit_in_memory});
  return std::clamp<std::uint64_t>(useful, 1, thread_limit(tuning_.max_threads));
}

void CpuAccumulator::add(std::span<const CompactEvent> events) {
  n_events_ += events.size();
  const auto threads = threads_for(events.size());
  if (threads > tables_.size()) tables_.resize(threads);

  const auto add_chunk = [&](unsigned thread, std::size_t begin, std::size_t end) {
    if (begin == 0 && threads > 1) {
      // Only one thread can fill a vector, so the others count meanwhile.
      const std::lock_guard lock{totals_mutex_};
      totals_.make_cells(1);
    }
    auto& table = tables_[thread];
    if (!table) table.emplace(totals_.map(), tuning_.instruction_set);
    std::vector<Spill> spills;
    table->add(events.subspan(begin, end - begin), spills);
    add_spills(spills);
  };
  for_each_chunk(events.size(), tuning_.chunk_events, threads, add_chunk);
}

void CpuAccumulator::add_spills(std::span<const Spill> spills) {
  if (spills.empty()) return;
  const std::lock_guard lock{totals_mutex_};
  for (const auto& spill : spills) totals_.add(spill.slot, spill.sums);
}

Features CpuAccumulator::finish() {
  std::vector<ScratchTable> tables;
  for (auto& table : tables_) {
    if (table) tables.push_back(*std::exchange(table, std::nullopt));
  }
  for_each_chunk(tables.size(), 1, tables.size(), [&](unsigned, std::size_t index, std::size_t) {
    std::vector<Spill> spills;
    tables[index].empty_bins(spills);
    add_spills(spills);
  });
  totals_.add_table([&](std::uint32_t slot) {
    Sums sums;
    for (const auto& table : tables) sums += table.at(slot);
    return sums;
  });
  return totals_.finish(n_events_);
}

KernelInfo CpuAccumulator::info() const {
  return {.backend = Backend::cpu,
          .processor = std::string{to_string(tuning_.instruction_set)},
          .threads = static_cast<unsigned>(tables_.size()),
          .why_not_cuda = {}};
}

}  // namespace perdure::detail
