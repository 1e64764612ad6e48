#pragma once

// An evicted task's blocks that may be its own, and may as well belong to the process. They are
// kept like escaped ones. Once there are many, a thread frees those that nothing points to.

#include <cstdint>

namespace perdure::detail {

// These are told the size of an extent with doubted blocks. The caller holds `escape_mutex`.

/// It has lost its heap.
void count_doubted(std::uint64_t bytes) noexcept;
/// A resume has taken it back.
void discount_doubted(std::uint64_t bytes) noexcept;

}  // namespace perdure::detail
