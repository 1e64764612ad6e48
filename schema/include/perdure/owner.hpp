#pragma once

#include <cstdint>

namespace perdure {

/// Who holds an allocation, and in which of its lifetimes. Both are zero for the process itself.
struct Owner {
  /// A coroutine's identity, the same in every process that resumes it.
  std::uint64_t cookie = 0;
  /// 1 for a new coroutine, and one more after each resume.
  std::uint64_t generation = 0;

  friend bool operator==(const Owner&, const Owner&) = default;
};

}  // namespace perdure
