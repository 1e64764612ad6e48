#include "gpu/cpu/scratch_table.hpp"

#include <algorithm>
#include <utility>

#include "gpu/common/host.hpp"
#include "gpu/cpu/feed.hpp"
#include "gpu/cpu/spread.hpp"

namespace perdure::detail {
namespace {

/// How many events go to one sink, which is chosen by the first few.
constexpr std::size_t stretch_events = 8192;

// The sinks that `feed` takes. Each is right for any events, and fast for one kind.

/// For slots that are in the cache, or follow each other in memory.
struct NearbySink {
  PackedSums* table;
  std::vector<Spill>* spills;

  void expect(std::uint32_t) const {}
  void add(std::size_t slot, PackedSums event) const {
    if (table[slot].add(event)) spill(*spills, slot, std::exchange(table[slot], {}));
  }

  [[gnu::cold, gnu::noinline]] static void spill(std::vector<Spill>& spills, std::uint32_t slot,
                                                 PackedSums sums) {
    spills.push_back({slot, sums.unpack()});
  }
};

/// For slots anywhere in a table that has no bins.
struct ScatteredSink {
  NearbySink nearby;

  void expect(std::uint32_t slot) const { __builtin_prefetch(&nearby.table[slot]); }
  void add(std::size_t slot, PackedSums event) const { nearby.add(slot, event); }
};

/// For mostly one slot, whose additions would wait for each other in memory.
struct HotSink : NearbySink {
  std::uint32_t hot_slot;
  PackedSums hot_sums{};

  void add(std::uint32_t slot, PackedSums event) {
    if (slot != hot_slot) [[unlikely]] {
      NearbySink::add(slot, event);
    } else if (hot_sums.add(event)) {
      flush();
    }
  }
  void flush() { spill(*spills, hot_slot, std::exchange(hot_sums, {})); }
};

[[gnu::noinline]] void empty_bin(EventBins& bins, std::uint32_t band, NearbySink sink) {
  static_assert(sizeof(BinnedEvent) == sizeof(PackedSums));
  constexpr std::size_t per_line = cache_line_bytes / sizeof(BinnedEvent);
  const std::size_t first_slot = band * band_slots;
  const auto range_start = first_slot / BinnedEvent::slot_range * BinnedEvent::slot_range;
  const auto add = [&](BinnedEvent event) {
    sink.add(range_start + event.slot_in_range(), event.sums());
  };
  auto events = bins.take(band);
  // The band comes from memory faster in order than as the events ask for it.
  const auto* const slots = sink.table + first_slot;
  for (std::size_t slot = 0; slot < bins.slots_in(band); slot += per_line) {
    __builtin_prefetch(slots + slot);
  }
  for (; events.size() >= per_line; events = events.subspan(per_line)) {
    prefetch_after(events.front());
#pragma GCC unroll 8
    for (const auto event : events.first<per_line>()) add(event);
  }
  for (const auto event : events) add(event);
}

/// For slots anywhere in a table that has bins.
struct BinningSink : NearbySink {
  EventBins* bins;

  void add(std::uint32_t slot, PackedSums event) const {
    if (bins->add(slot, event)) empty_bin(*bins, slot / band_slots, *this);
  }
};

}  // namespace

ScratchTable::ScratchTable(const SlotMap& map, InstructionSet instruction_set)
    : map_(map), instruction_set_(instruction_set) {
  slots_.reserve(map.n_slots());
  prefault(std::as_writable_bytes(std::span{slots_.data(), map.n_slots()}), 1);
  slots_.resize(map.n_slots());
}

void ScratchTable::add(std::span<const CompactEvent> events, std::vector<Spill>& spills) {
  const NearbySink table{slots_.data(), &spills};
  while (!events.empty()) {
    const auto stretch = events.first(std::min(events.size(), stretch_events));
    events = events.subspan(stretch.size());
    const auto feed_to = [&](const auto& sink) {
      return feed(instruction_set_, map_, stretch, sink);
    };

    const auto spread = guess_spread(map_, stretch);
    if (spread == Spread::one_slot) {
      feed_to(HotSink{table, map_.slot(stretch.front())}).flush();
    } else if (spread == Spread::nearby) {
      feed_to(table);
    } else if (EventBins::bytes_for(map_.n_slots()) == 0) {
      feed_to(ScatteredSink{table});
    } else {
      if (!bins_) bins_ = std::make_unique<EventBins>(map_.n_slots());
      feed_to(BinningSink{table, bins_.get()});
    }
  }
  publish_streamed();  // Another thread may carry on with the bins.
}

void ScratchTable::empty_bins(std::vector<Spill>& spills) {
  if (!bins_) return;
  for (std::uint32_t band = 0; band < bins_->n_bands(); ++band) {
    empty_bin(*bins_, band, {slots_.data(), &spills});
  }
  bins_.reset();
}

}  // namespace perdure::detail
