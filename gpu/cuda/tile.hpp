#pragma once

// What one block of device threads does with its tile of the events: `clear_cache`, `gather_tile`
// and `flush_cache`, with a barrier between each two. The host can run them too, as the tests do.

#include <cstdint>

#include "gpu/common/core.hpp"

namespace perdure::detail {

constexpr std::uint32_t block_threads = 512;
constexpr std::uint32_t tile_events = 16 * block_threads;

/// One slot of the table in the device's global memory. Both words are in one memory sector.
struct DeviceSums {
  /// How many events one slot can take.
  static constexpr std::uint64_t capacity = 0xFFFF'FFFF;

  /// The events in the low half, and the errors in the high half.
  unsigned long long counts;
  unsigned long long latency_us;

  [[nodiscard]] Sums unpack() const { return {counts & capacity, counts >> 32, latency_us}; }
};

/// A block's sums in shared memory. Slot `s` can only use line `s % n_lines`, and the first slot to
/// ask for a line keeps it. Events in time order fall in a few rows of adjacent slots, so they all
/// get lines; in any order, a hot slot is likely to be the first to ask.
///
/// Shared memory has fast atomic addition for 32 bits only, so the sums are cut to fit.
struct TileCache {
  static constexpr std::uint32_t n_lines = 2048;
  static constexpr std::uint32_t unclaimed = 0xFFFF'FFFF;

  std::uint32_t slot[n_lines];
  /// The events in the low half, and the errors in the high half.
  std::uint32_t counts[n_lines];
  /// The latency is `latency_low + (latency_high << 16)`.
  std::uint32_t latency_low[n_lines];
  std::uint32_t latency_high[n_lines];
};

static_assert(tile_events <= 0xFFFF, "a whole tile must fit in one line");

template <class Word>
PERDURE_HD void atomic_add(Word& word, std::uint64_t more) {
  if (more == 0) return;
#ifdef __CUDA_ARCH__
  atomicAdd(&word, static_cast<Word>(more));
#else
  __atomic_fetch_add(&word, static_cast<Word>(more), __ATOMIC_RELAXED);
#endif
}

/// Returns whether a line is now `slot`'s, given the word that says whose it is.
PERDURE_HD inline bool claim(std::uint32_t& owner, std::uint32_t slot) {
#ifdef __CUDA_ARCH__
  // An owner never changes, so only a line that looks unclaimed needs the slower exchange.
  auto found = *static_cast<volatile std::uint32_t*>(&owner);
  if (found == TileCache::unclaimed) found = atomicCAS(&owner, TileCache::unclaimed, slot);
#else
  const auto found = __sync_val_compare_and_swap(&owner, TileCache::unclaimed, slot);
#endif
  return found == slot || found == TileCache::unclaimed;
}

/// On the device, `event` is 16-byte aligned, as every element of an allocation is.
PERDURE_HD inline CompactEvent load_once(const CompactEvent& event) {
#ifdef __CUDA_ARCH__
  // One load, marked as streaming so that the input does not push the table out of the L2 cache.
  const auto words = __ldcs(reinterpret_cast<const uint4*>(&event));
  return {std::uint64_t{words.y} << 32 | words.x, words.z, words.w};
#else
  return event;
#endif
}

PERDURE_HD inline void add_to_table(DeviceSums& slot, const Sums& sums) {
  atomic_add(slot.counts, sums.errors << 32 | sums.events);
  atomic_add(slot.latency_us, sums.latency_us);
}

PERDURE_HD inline void add_through_cache(TileCache& cache, DeviceSums* table, std::uint32_t slot,
                                         const Sums& sums) {
  if (sums.events == 0) return;
  const auto line = slot % TileCache::n_lines;
  if (claim(cache.slot[line], slot)) {
    atomic_add(cache.counts[line], sums.errors << 16 | sums.events);
    atomic_add(cache.latency_low[line], sums.latency_us & 0xFFFF);
    atomic_add(cache.latency_high[line], sums.latency_us >> 16);
  } else {
    add_to_table(table[slot], sums);
  }
}

PERDURE_HD inline void clear_cache(TileCache& cache, std::uint32_t thread) {
  for (auto line = thread; line < TileCache::n_lines; line += block_threads) {
    cache.slot[line] = TileCache::unclaimed;
    cache.counts[line] = 0;
    cache.latency_low[line] = 0;
    cache.latency_high[line] = 0;
  }
}

/// The arguments of one launch. Both pointers are to the device's memory.
struct Launch {
  SlotMap map;
  const CompactEvent* events;
  std::size_t n_events;
  DeviceSums* table;

  [[nodiscard]] std::uint32_t n_blocks() const {
    return static_cast<std::uint32_t>((n_events + tile_events - 1) / tile_events);
  }
};

/// Neighbouring threads read neighbouring events. Each sums its successive events of one slot in
/// registers, so that a hot slot does not make the whole block queue for one line.
PERDURE_HD inline void gather_tile(TileCache& cache, const Launch& launch, std::uint32_t block,
                                   std::uint32_t thread) {
  constexpr std::uint32_t loads_in_flight = 4;
  static_assert(tile_events % (loads_in_flight * block_threads) == 0);

  const auto start = std::size_t{block} * tile_events;
  const auto* const events = launch.events + start;
  const auto left = launch.n_events - start;
  const auto count = left < tile_events ? static_cast<std::uint32_t>(left) : tile_events;

  std::uint32_t run_slot = 0;
  Sums run;
  for (auto first = thread; first < count; first += loads_in_flight * block_threads) {
    CompactEvent loaded[loads_in_flight];
    for (std::uint32_t i = 0; i < loads_in_flight; ++i) {
      if (first + i * block_threads < count)
        loaded[i] = load_once(events[first + i * block_threads]);
    }
    for (std::uint32_t i = 0; i < loads_in_flight; ++i) {
      if (first + i * block_threads >= count) break;
      if (const auto slot = launch.map.slot(loaded[i]); slot != run_slot) {
        add_through_cache(cache, launch.table, run_slot, run);
        run_slot = slot;
        run = {};
      }
      run += Sums::of(loaded[i]);
    }
  }
  add_through_cache(cache, launch.table, run_slot, run);
}

PERDURE_HD inline void flush_cache(const TileCache& cache, DeviceSums* table,
                                   std::uint32_t thread) {
  for (auto line = thread; line < TileCache::n_lines; line += block_threads) {
    if (cache.slot[line] == TileCache::unclaimed) continue;
    const auto counts = cache.counts[line];
    const auto latency_us =
        cache.latency_low[line] + (std::uint64_t{cache.latency_high[line]} << 16);
    add_to_table(table[cache.slot[line]], {counts & 0xFFFF, counts >> 16, latency_us});
  }
}

}  // namespace perdure::detail
