#pragma once

#include <emmintrin.h>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

constexpr std::uint64_t page_bytes = 4096;

/// Where a process can have mappings.
constexpr Range all_addresses{page_bytes, Address{1} << 47};

/// A bit for each of the 16 bytes at `address`, set if it is from `lowest` to `highest`.
inline std::uint16_t bytes_between(Address address, char lowest, char highest) {
  const __m128i bytes = _mm_loadu_si128(pointer_to<const __m128i>(address));
  const __m128i outside = _mm_or_si128(_mm_cmplt_epi8(bytes, _mm_set1_epi8(lowest)),
                                       _mm_cmpgt_epi8(bytes, _mm_set1_epi8(highest)));
  return static_cast<std::uint16_t>(~_mm_movemask_epi8(outside));
}

}  // namespace perdure::detail
