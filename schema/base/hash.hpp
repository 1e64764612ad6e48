#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace perdure::detail {

inline std::uint64_t hash_text(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

inline std::uint64_t hash_pair(std::uint64_t first, std::uint64_t second) {
  const std::array words{first, second};
  return XXH3_64bits(words.data(), sizeof words);
}

}  // namespace perdure::detail
