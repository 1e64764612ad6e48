// The only processor-specific code of the CPU kernel.

#include "gpu/cpu/locate.hpp"

#include <immintrin.h>

namespace perdure::detail {
namespace {

void locate_scalar(const SlotMap& shared_map, std::span<const CompactEvent> events,
                   LocatedEvent* out) {
  const SlotMap map = shared_map;  // `out` cannot alias a copy, so it stays in registers.
  for (const auto& event : events) {
    prefetch_after(event);
    *out++ = {event.entity_and_error - event.entity() + map.slot(event), event.latency_us};
  }
}

/// One unsigned 64-bit number for each of four events.
using Lanes [[gnu::vector_size(32)]] = std::uint64_t;

[[gnu::target("avx2")]] Lanes broadcast(std::uint64_t value) { return Lanes{} + value; }

/// The full products of the lanes' low halves.
[[gnu::target("avx2")]] Lanes multiply_halves(Lanes a, Lanes b) {
  return Lanes(_mm256_mul_epu32(__m256i(a), __m256i(b)));
}

/// `Reciprocal::divide`, with its wide multiplication made of four narrow ones.
[[gnu::target("avx2")]] Lanes divide(Lanes dividend, const Reciprocal& reciprocal) {
  const auto multiplier = broadcast(reciprocal.multiplier);
  const auto first =
      multiply_halves(dividend >> 32, multiplier) + (multiply_halves(dividend, multiplier) >> 32);
  const auto second = multiply_halves(dividend, multiplier >> 32) + (first & 0xFFFF'FFFF);
  const auto high =
      multiply_halves(dividend >> 32, multiplier >> 32) + (first >> 32) + (second >> 32);
  return (high + ((dividend - high) >> reciprocal.first_shift)) >> reciprocal.second_shift;
}

[[gnu::target("avx2")]] void locate_avx2(const SlotMap& shared_map,
                                         std::span<const CompactEvent> events, LocatedEvent* out) {
  const SlotMap map = shared_map;
  const auto last_row = broadcast(map.grid.n_windows);
  const auto last_column = broadcast(map.grid.n_entities);
  for (; events.size() >= 4; events = events.subspan(4), out += 4) {
    prefetch_after(events[0]);
    const auto front = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&events[0]));
    const auto back = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&events[2]));
    const auto ts_ns = Lanes(_mm256_unpacklo_epi64(front, back));
    const auto rest = Lanes(_mm256_unpackhi_epi64(front, back));

    const auto window = divide(ts_ns, map.per_window);
    const auto row = window > last_row ? last_row : window;
    const auto entity = rest & CompactEvent::max_entity;
    const auto column = Lanes(_mm256_min_epu32(__m256i(entity), __m256i(last_column)));
    const auto slot = multiply_halves(row, broadcast(map.row_size())) + column;
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), __m256i(rest - entity + slot));
  }
  if (!events.empty()) locate_scalar(shared_map, events, out);
}

}  // namespace

std::vector<Locator> supported_locators() {
  std::vector<Locator> locators;
  if (__builtin_cpu_supports("avx2")) locators.push_back({"avx2", locate_avx2});
  locators.push_back({"x86-64", locate_scalar});
  return locators;
}

}  // namespace perdure::detail
