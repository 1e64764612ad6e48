#include "gpu/check/reference.hpp"

#include <atomic>
#include <cstring>

#include "gpu/common/host.hpp"
#include "gpu/cpu/prefetch.hpp"

namespace perdure::detail {

Features reference_features(std::span<const CompactEvent> events, const Grid& grid) {
  Features features;
  features.grid = grid;
  for (std::uint32_t entity = 0; entity < grid.n_entities; ++entity) {
    for (std::uint32_t window = 0; window < grid.n_windows; ++window) {
      features.cells.push_back({.window_idx = window, .entity_id = entity});
    }
  }
  for (const auto& event : events) {
    const std::uint64_t window = event.ts_ns / grid.window_size_ns;
    const std::uint64_t entity = event.entity_and_error & 0x7FFF'FFFF;
    auto& dropped = features.events_dropped;
    if (entity >= grid.n_entities) {
      ++(window >= grid.n_windows ? dropped.both : dropped.entity_only);
    } else if (window >= grid.n_windows) {
      ++dropped.window_only;
    } else {
      auto& cell = features.cells[entity * grid.n_windows + window];
      cell.event_count += 1;
      cell.error_count += event.entity_and_error >> 31;
      cell.sum_latency_us += event.latency_us;
      ++features.events_kept;
    }
  }
  return features;
}

std::uint64_t read_memory(std::span<const CompactEvent> events, unsigned threads) {
  using Words [[gnu::vector_size(sizeof(CompactEvent))]] = std::uint64_t;
  constexpr std::size_t events_per_cache_line = cache_line_bytes / sizeof(CompactEvent);
  constexpr std::size_t chunk_events = 128 << 10;
  std::atomic<std::uint64_t> total = 0;
  for_each_chunk(events.size(), chunk_events, threads, [&](unsigned, auto begin, auto end) {
    Words sum{};
    const auto add = [&](const CompactEvent& event) {
      Words words;
      std::memcpy(&words, &event, sizeof words);
      sum += words;
    };
    for (; begin + events_per_cache_line <= end; begin += events_per_cache_line) {
      prefetch_after(events[begin]);
      for (const auto& event : events.subspan(begin).template first<events_per_cache_line>())
        add(event);
    }
    for (; begin < end; ++begin) add(events[begin]);
    total += sum[0] + sum[1];
  });
  return total;
}

}  // namespace perdure::detail
