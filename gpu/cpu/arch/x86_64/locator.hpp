#pragma once

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "gpu/cpu/locator.hpp"

namespace perdure::detail {

/// Divides in doubles, and leaves the groups for which that might not be exact to the baseline.
class VectorLocator {
 public:
  [[gnu::target("avx2,fma")]] explicit VectorLocator(const SlotMap& map)
      : map_(map),
        late_bits_(_mm256_set1_epi64x(static_cast<std::int64_t>(-exact_before_ns(map)))),
        per_ns_(
            _mm256_set1_pd(std::nextafter(1 / static_cast<double>(map.grid.window_size_ns), 2))),
        biased_zero_(per_ns_ * bias),
        row_size_(_mm256_set1_pd(map.row_size())),
        last_row_start_(broadcast(map.slot(map.grid.n_windows, 0))),
        last_column_(broadcast(map.grid.n_entities)) {}

  [[gnu::target("avx2,fma")]] void operator()(const CompactEvent* group, std::uint32_t* slots,
                                              PackedSums* sums) const {
    const __m256i pairs[] = {load(group), load(group + 2), load(group + 4), load(group + 6)};
    const auto front_ns = _mm256_unpacklo_epi64(pairs[0], pairs[1]);
    const auto back_ns = _mm256_unpacklo_epi64(pairs[2], pairs[3]);
    if (_mm256_testz_si256(front_ns | back_ns, late_bits_) == 0) [[unlikely]] {
      return locate_late(map_, group, slots, sums);
    }
    const auto front_rest = _mm256_unpackhi_epi64(pairs[0], pairs[1]);
    const auto back_rest = _mm256_unpackhi_epi64(pairs[2], pairs[3]);
    const auto entity_and_error = halves<low>(front_rest, back_rest);
    const auto latency_us = halves<high>(front_rest, back_rest);

    const auto row_start = halves<low>(start_of_row(front_ns), start_of_row(back_ns));
    const auto entity = entity_and_error & broadcast(CompactEvent::max_entity);
    const auto slot = _mm256_add_epi32(_mm256_min_epu32(row_start, last_row_start_),
                                       _mm256_min_epu32(entity, last_column_));
    const auto counts = __m256i(
        _mm256_blendv_ps(__m256(broadcast(PackedSums::one_event >> 32)),
                         __m256(broadcast((PackedSums::one_event + PackedSums::one_error) >> 32)),
                         __m256(entity_and_error)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(slots), slot);
    const auto first = _mm256_unpacklo_epi32(latency_us, counts);
    const auto second = _mm256_unpackhi_epi32(latency_us, counts);
    _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(sums + 4), reinterpret_cast<__m128i*>(sums),
                         first);
    _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(sums + 6), reinterpret_cast<__m128i*>(sums + 2),
                         second);
  }

  /// Calls `loop` with a locator, all compiled as one function for these instructions.
  template <class Loop>
  [[gnu::target("avx2,fma"), gnu::flatten, gnu::noinline]] static auto run(const SlotMap& map,
                                                                           const Loop& loop) {
    return loop(VectorLocator{map});
  }

 private:
  /// The sum of this and a smaller whole number has that number in its low bits.
  static constexpr double bias = 0x1p52;

  /// A power of two. Before it, a row's start fits in 32 bits, and its window is exact in any
  /// rounding mode: `per_ns_` errs upward, and all the roundings add less than 2^-50 of the time,
  /// which is under a nanosecond.
  static std::uint64_t exact_before_ns(const SlotMap& map) {
    const auto rows_end_ns = (Uint128{map.grid.window_size_ns} << 32) / map.row_size();
    return std::bit_floor(static_cast<std::uint64_t>(std::min(rows_end_ns, Uint128{1} << 49)));
  }

  [[gnu::noinline, gnu::cold]] static void locate_late(const SlotMap& map,
                                                       const CompactEvent* group,
                                                       std::uint32_t* slots, PackedSums* sums) {
    BaselineLocator{map}(group, slots, sums);
  }

  /// In the low half of each lane.
  [[nodiscard, gnu::target("avx2,fma")]] __m256i start_of_row(__m256i ts_ns) const {
    const auto biased_ns = _mm256_or_pd(__m256d(ts_ns), _mm256_set1_pd(bias));
    const auto window = _mm256_floor_pd(_mm256_fmsub_pd(biased_ns, per_ns_, biased_zero_));
    return __m256i(_mm256_fmadd_pd(window, row_size_, _mm256_set1_pd(bias)));
  }

  [[gnu::target("avx2,fma")]] static __m256i load(const CompactEvent* pair) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(pair));
  }

  static constexpr int low = 0b10'00'10'00;
  static constexpr int high = 0b11'01'11'01;

  /// One half of each of the eight 64-bit lanes.
  template <int which>
  [[gnu::target("avx2,fma")]] static __m256i halves(__m256i front, __m256i back) {
    return __m256i(_mm256_shuffle_ps(__m256(front), __m256(back), which));
  }

  [[gnu::target("avx2,fma")]] static __m256i broadcast(std::uint32_t value) {
    return _mm256_set1_epi32(static_cast<int>(value));
  }

  const SlotMap& map_;
  __m256i late_bits_;
  __m256d per_ns_;
  __m256d biased_zero_;
  __m256d row_size_;
  __m256i last_row_start_;
  __m256i last_column_;
};

}  // namespace perdure::detail
