#include "gpu/cpu/cpu_accumulator.hpp"

#include <algorithm>
#include <string>

#include "gpu/host.hpp"

namespace perdure::detail {

CpuAccumulator::CpuAccumulator(const Grid& grid, const CpuTuning& tuning)
    : tuning_(tuning),
      spare_bytes_(check_grid(grid, sizeof(PackedSums))),
      totals_(grid, thread_limit(tuning.max_threads)) {}

unsigned CpuAccumulator::threads_for(std::size_t batch_events) const {
  // Clearing and merging a table costs about as much as one event for each of its slots.
  const std::uint64_t n_slots = totals_.map().n_slots();
  const auto worth_a_table = n_events_ / n_slots;
  const auto fit_in_memory = 1 + spare_bytes_ / 2 / (n_slots * sizeof(PackedSums));
  const auto useful = std::min({batch_events / tuning_.chunk_events, worth_a_table, fit_in_memory});
  return std::clamp<std::uint64_t>(useful, 1, thread_limit(tuning_.max_threads));
}

void CpuAccumulator::add(std::span<const CompactEvent> events) {
  n_events_ += events.size();
  const auto threads = threads_for(events.size());
  if (threads > tables_.size()) tables_.resize(threads);

  const auto add_chunk = [&](unsigned thread, std::size_t begin, std::size_t end) {
    auto& table = tables_[thread];
    if (!table) table.emplace(totals_.map(), tuning_.locator);
    std::vector<Spill> spills;
    table->add(events.subspan(begin, end - begin), spills);

    const std::lock_guard lock{spill_mutex_};
    for (const auto& spill : spills) totals_.add(spill.slot, spill.sums.unpack());
  };
  for_each_chunk(events.size(), tuning_.chunk_events, threads, add_chunk);
}

Features CpuAccumulator::finish() {
  totals_.add_table([&](std::uint32_t slot) {
    Sums sums;
    for (const auto& table : tables_) {
      if (table) sums += table->at(slot);
    }
    return sums;
  });
  for (auto& table : tables_) table.reset();
  return totals_.finish(n_events_);
}

KernelInfo CpuAccumulator::info() const {
  return {.backend = Backend::cpu,
          .processor = std::string{tuning_.locator.instruction_set},
          .threads = static_cast<unsigned>(tables_.size()),
          .why_not_cuda = {}};
}

}  // namespace perdure::detail
