#pragma once

// What the allocation spans of one process add up to.

#include <perdure/allocation_span.hpp>

#include <compare>
#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>

namespace perdure::detail {

struct MemoryUse {
  std::uint64_t live_bytes = 0;
  std::uint64_t live_blocks = 0;
  std::uint64_t peak_bytes = 0;
  /// When the peak was first reached.
  std::uint64_t peak_ns = 0;
  std::uint64_t allocations = 0;

  void add(std::uint64_t bytes, std::uint64_t unix_ns) {
    live_bytes += bytes;
    ++live_blocks;
    if (live_bytes <= peak_bytes && peak_ns != 0) return;
    peak_bytes = live_bytes;
    peak_ns = unix_ns;
  }

  void remove(std::uint64_t bytes) {
    live_bytes -= bytes;
    --live_blocks;
  }
};

/// Allocators may stand on each other, and then report the same bytes, so each is counted apart.
/// The heaps of all coroutines count as one.
struct AllocatorId {
  bool is_coroutine_heaps = true;
  AllocationProducer producer = AllocationProducer::pool;
  std::uint64_t producer_id = 0;
  /// The trace's own name for the producer.
  std::string_view label{};

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that `<=>` is compared with.
  friend auto operator<=>(const AllocatorId&, const AllocatorId&) = default;
};

struct OwnerUsage {
  MemoryUse usage;
  /// By the generation that made the blocks.
  std::map<std::uint64_t, MemoryUse> generations;
};

enum class AllocationFault : std::uint8_t {
  leak,
  double_free,
  free_after_end,
  free_after_invalidate,
  escaped,
  failed,
  live_at_close,
  unknown_free,
  missing_free,
  impossible_size,
};

/// Return addresses, or 0 where there was no such call or the trace does not have it.
struct FaultPlace {
  AllocationFault fault = AllocationFault::leak;
  std::uint64_t allocated_at = 0;
  std::uint64_t freed_at = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that `<=>` is compared with.
  friend auto operator<=>(const FaultPlace&, const FaultPlace&) = default;
};

struct FaultCount {
  std::uint64_t blocks = 0;
  /// Stops at the type's maximum.
  std::uint64_t bytes = 0;
  /// Of the earliest.
  std::uint64_t unix_ns = 0;
  std::uint64_t owner_cookie = 0;
  std::uint64_t address = 0;

  void add(const FaultCount& more);
};

struct AllocatorUsage {
  MemoryUse usage;
  std::unordered_map<std::uint64_t, OwnerUsage> owners;
  /// By return address.
  std::unordered_map<std::uint64_t, MemoryUse> sites;
  std::map<FaultPlace, FaultCount> faults;
};

using ProcessUsage = std::map<AllocatorId, AllocatorUsage>;

}  // namespace perdure::detail
