#include "gpu/cpu/event_bins.hpp"

#include <algorithm>
#include <utility>

#include "gpu/common/host.hpp"
#include "gpu/cpu/arch/machine.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t all_bins_bytes = 16 << 20;

std::size_t bands_in(std::size_t n_slots) { return (n_slots - 1) / band_slots + 1; }

}  // namespace

std::size_t EventBins::bytes_for(std::size_t n_slots) {
  return n_slots > cached_table_slots && bands_in(n_slots) <= max_bands ? all_bins_bytes : 0;
}

EventBins::EventBins(std::size_t n_slots)
    : n_slots_(n_slots),
      n_bands_(bands_in(n_slots)),
      bin_events_(all_bins_bytes / sizeof(BinnedEvent) / n_bands_ / stage_events * stage_events),
      bins_(zeroed_array<BinnedEvent>(all_bins_bytes / sizeof(BinnedEvent))) {
  for (std::uint32_t band = 0; band < n_bands_; ++band) stage_ends_[band] = band * stage_events;
}

bool EventBins::store_stage(std::uint32_t band) {
  stage_ends_[band] = band * stage_events;
  const auto* from = &stages_[band * stage_events];
  auto* to = bins_.get() + band * bin_events_ + bin_sizes_[band];
  // An ordinary store would first read the line from memory, and push the stages out of the cache.
#pragma GCC unroll 32
  for (std::size_t i = 0; i < stage_events; i += 16 / sizeof(BinnedEvent)) {
    stream_16_bytes(to + i, from + i);
  }
  bin_sizes_[band] += stage_events;
  return bin_sizes_[band] == bin_events_;
}

std::span<const BinnedEvent> EventBins::take(std::uint32_t band) {
  auto* const bin = bins_.get() + band * bin_events_;
  const auto n_staged = std::exchange(stage_ends_[band], band * stage_events) % stage_events;
  return {bin, std::copy_n(&stages_[band * stage_events], n_staged,
                           bin + std::exchange(bin_sizes_[band], 0))};
}

}  // namespace perdure::detail
