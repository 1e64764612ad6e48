#pragma once

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "schema/base/assert.hpp"

namespace perdure::detail {

/// Eight bytes from the kernel's generator.
inline std::uint64_t random_word() {
  std::uint64_t word = 0;
  const auto count = TEMP_FAILURE_RETRY(::getrandom(&word, sizeof word, 0));
  PERDURE_ASSERT(count == sizeof word, "getrandom failed with errno ", errno);
  return word;
}

/// A random owner cookie.
inline std::uint64_t new_cookie() { return std::max<std::uint64_t>(random_word(), 1); }

}  // namespace perdure::detail
