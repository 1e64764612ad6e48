#include "gpu/cpu/scratch_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "gpu/host.hpp"

namespace perdure::detail {
namespace {

/// After a run shorter than this, the next `scattered_events` are taken to be out of order.
constexpr std::size_t short_run = 32;
constexpr std::size_t scattered_events = 4096;

/// How many scattered events have their slots on the way from memory at once.
constexpr std::size_t block_events = 64;

/// Removes up to `count` events from the front of `events`, and returns them.
std::span<const CompactEvent> take(std::span<const CompactEvent>& events, std::size_t count) {
  const auto taken = events.first(std::min(count, events.size()));
  events = events.subspan(taken.size());
  return taken;
}

}  // namespace

ScratchTable::ScratchTable(const SlotMap& map, const Locator& locator)
    : map_(map), locator_(locator), slots_(prefaulted_vector<PackedSums>(map.n_slots(), 1)) {
  slots_.resize(map.n_slots());
}

void ScratchTable::add(std::span<const CompactEvent> events, std::vector<Spill>& spills) {
  while (!events.empty()) {
    const auto run = add_run(events, spills);
    events = events.subspan(run);
    if (run < short_run) add_scattered(take(events, scattered_events), spills);
  }
}

/// Adds leading events that share the first one's row, which takes no division, and returns how
/// many. It works in whole cache lines, and leaves a last part of one.
std::size_t ScratchTable::add_run(std::span<const CompactEvent> events,
                                  std::vector<Spill>& spills) {
  const SlotMap map = map_;  // The table cannot alias a copy, so it stays in registers.
  const auto row = map.row(events.front().ts_ns);
  const auto start_ns = row * map.grid.window_size_ns;
  // The extra row goes on to the end of time, and so may the window before it.
  const auto last_offset_ns =
      row == map.grid.n_windows ? ~start_ns : std::min(~start_ns, map.grid.window_size_ns - 1);
  auto* const columns = &slots_[map.slot(row, 0)];

  const auto* event = events.data();
  for (auto lines = events.size() / events_per_cache_line; lines > 0; --lines) {
    prefetch_after(*event);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < events_per_cache_line; ++i, ++event) {
      if (event->ts_ns - start_ns > last_offset_ns) return event - events.data();
      auto& sums = columns[map.column(*event)];
      if (sums.add(event->latency_us, event->is_error())) spill(sums, spills);
    }
  }
  return event - events.data();
}

/// Adds events in any order. A block's slots are fetched while the block before it is added.
void ScratchTable::add_scattered(std::span<const CompactEvent> events, std::vector<Spill>& spills) {
  std::array<LocatedEvent, block_events> buffers[2] = {};
  auto* current = buffers[0].data();
  auto* next = buffers[1].data();
  auto* const slots = slots_.data();
  for (std::size_t n_current = 0; n_current > 0 || !events.empty(); std::swap(current, next)) {
    const auto block = take(events, block_events);
    locator_.locate(map_, block, next);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < n_current; ++i) {
      __builtin_prefetch(&slots[next[i].slot()]);
      auto& sums = slots[current[i].slot()];
      if (sums.add(current[i].latency_us, current[i].is_error())) spill(sums, spills);
    }
    n_current = block.size();
  }
}

void ScratchTable::spill(PackedSums& full, std::vector<Spill>& spills) {
  spills.push_back({static_cast<std::uint32_t>(&full - slots_.data()), std::exchange(full, {})});
}

}  // namespace perdure::detail
