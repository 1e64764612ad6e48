#include "gpu/automatic_accumulator.hpp"

#include <algorithm>
#include <utility>

#include "gpu/common/host.hpp"
#include "gpu/cpu/cpu_accumulator.hpp"
#include "gpu/cpu/spread.hpp"

namespace perdure::detail {
namespace {

// What one thread takes for an event, as the kernel's benchmark measures it.
constexpr double cached_event_ns = 2.4;
constexpr double uncached_event_ns = 7.5;

// These are assumptions, which no device has confirmed. The device itself outruns the bus.
constexpr double device_start_ns = 500e6;
constexpr double pinning_ns = 50e6;
/// One thread's copy into pinned memory, which reads the event as counting does, and writes it too.
constexpr double staging_event_ns = cached_event_ns;
/// At the 12 GB/s of PCIe 3.
constexpr double bus_event_ns = 1.33;

/// Whether most of `batch` would miss the CPU's cache.
bool misses_cache(const SlotMap& map, std::span<const CompactEvent> batch) {
  if (map.n_slots() <= cached_table_slots) return false;
  constexpr std::size_t samples = 16;
  std::size_t scattered = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    const auto sample = batch.subspan(batch.size() * i / samples);
    if (guess_spread(map, sample) == Spread::scattered) ++scattered;
  }
  return scattered > samples / 2;
}

}  // namespace

AutomaticAccumulator::AutomaticAccumulator(const Grid& grid, const KernelOptions& options,
                                           CudaOffer cuda)
    : grid_(grid),
      options_(options),
      cuda_(std::move(cuda)),
      chosen_(
          std::make_unique<CpuAccumulator>(grid, CpuTuning{.max_threads = options.max_threads})) {}

void AutomaticAccumulator::add(std::span<const CompactEvent> events) {
  if (events.empty()) return;
  if (!std::exchange(has_chosen_, true)) choose(events);
  chosen_->add(events);
}

void AutomaticAccumulator::choose(std::span<const CompactEvent> first_batch) {
  const auto n_events = static_cast<double>(std::max(options_.expected_events, first_batch.size()));
  const double threads = thread_limit(options_.max_threads);
  const double event_ns =
      misses_cache(SlotMap{grid_}, first_batch) ? uncached_event_ns : cached_event_ns;
  const double cpu_ns = n_events * event_ns / threads;
  const double cuda_ns = (cuda_.has_started ? 0 : device_start_ns) + pinning_ns +
                         n_events * std::max(staging_event_ns / threads, bus_event_ns);
  if (cpu_ns <= cuda_ns) return;
  try {
    chosen_ = cuda_.open();
    why_not_cuda_.clear();
  } catch (const Error& error) {
    why_not_cuda_ = error.what();
  }
}

KernelInfo AutomaticAccumulator::info() const {
  auto info = chosen_->info();
  info.why_not_cuda = why_not_cuda_;
  return info;
}

}  // namespace perdure::detail
