#pragma once

// Most strings in events are short, and a call of `strlen` costs more than the rest of the event.

#include <emmintrin.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "schema/base/unaligned.hpp"

namespace perdure::detail {

/// The functions here read this many bytes, wherever the string ends.
inline constexpr std::size_t short_text_bytes = 16;

/// The length of the string at `text`, or `short_text_bytes` if it is that long or longer.
inline std::size_t short_length(const char* text) {
  const auto bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text));
  const unsigned zeros = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
  return std::countr_zero(zeros | 1U << short_text_bytes);
}

/// The string at `text` padded with zeros, or nothing if it has `short_text_bytes` or more. It
/// avoids `short_length`, whose result takes long to leave the vector unit.
inline std::optional<std::array<std::uint64_t, 2>> short_words(const char* text) {
  // The lowest bit of the result, if it has any, is the top bit of the first zero byte.
  const auto zero_marks = [](std::uint64_t word) {
    return (word - 0x0101'0101'0101'0101) & ~word & 0x8080'8080'8080'8080;
  };
  const auto through_lowest = [](std::uint64_t marks) { return marks ^ (marks - 1); };
  const auto first = load_unaligned<std::uint64_t>(text);
  const auto second = load_unaligned<std::uint64_t>(text + sizeof first);
  if ((zero_marks(first) | zero_marks(second)) == 0) return std::nullopt;
  const std::uint64_t goes_on = -static_cast<std::uint64_t>(zero_marks(first) == 0);
  return std::array{first & through_lowest(zero_marks(first)),
                    second & through_lowest(zero_marks(second)) & goes_on};
}

}  // namespace perdure::detail
