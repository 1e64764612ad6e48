#pragma once

// Blocks that code other than their coroutine frees, before or after that coroutine's end.

#include <mutex>
#include <set>

#include "runtime/memory/extent.hpp"

namespace perdure::detail {

/// Guards the extents that have no heap, and each heap's list of blocks that others freed.
inline constinit std::mutex escape_mutex;

[[noreturn]] void abort_on_bad_free(Address payload) noexcept;

/// The header of a block that is about to be freed.
inline Slot& live_slot(Address payload) noexcept {
  Slot& slot = Slot::of(payload);
  if (!slot.live) [[unlikely]] {
    abort_on_bad_free(payload);
  }
  return slot;
}

/// Frees a block whose coroutine is not the one running.
void free_from_outside(Slot& block) noexcept;

/// Takes an ending heap's extent, and keeps it until its live blocks, if it has any, are freed. The
/// caller holds `escape_mutex`.
void let_escape(Extent& extent) noexcept;

// These three are for a caller that holds `escape_mutex`.

/// The extents that have no heap.
std::set<Extent*>& escaped_extents();
/// Frees a block of one of those, and leaves its pages to `trim_escaped`.
void close_escaped(Slot& block) noexcept;
/// Gives the system the pages that no live block needs, which may be the whole extent.
void trim_escaped(Extent& extent) noexcept;

/// Gives back the extent at `range`, if an earlier generation of that owner let it escape.
/// The caller holds `escape_mutex` until the extent has a heap again.
Extent* reclaim_escaped(Range range, std::uint64_t owner_cookie) noexcept;

}  // namespace perdure::detail
