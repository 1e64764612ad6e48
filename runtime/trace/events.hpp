#pragma once

// The runtime's own trace events. Each function does nothing unless a trace is being recorded, and
// leaves `errno` alone. Any of them may run on a coroutine's stack, or inside `operator new`.
//
// `start_cycles` is what `read_cycles()` gave when the work began. Work that began before the trace
// did, or whose start is given as 0, counts from the start of the trace.

#include <perdure/owner.hpp>

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/arch/machine.hpp"

namespace perdure {
struct AllocationEvent;
}

namespace perdure::detail {

class Recording;

inline constinit std::atomic<Recording*> active_recording{nullptr};

inline bool tracing() noexcept {
  return active_recording.load(std::memory_order_relaxed) != nullptr;
}

/// Why a coroutine stopped running.
enum class SliceOutcome : std::uint8_t { yielded, finished, threw, stopped };

struct SnapshotTotals {
  std::uint64_t bytes = 0;
  std::uint64_t blocks_saved = 0;
  std::uint64_t blocks_left_out = 0;
};

void record_run_slice(std::string_view name, Owner owner, std::uint64_t start_cycles,
                      SliceOutcome outcome) noexcept;

void record_snapshot(std::string_view name, Owner owner, std::uint64_t start_cycles,
                     const SnapshotTotals& totals, bool failed) noexcept;

void record_resume(std::string_view name, Owner owner, std::uint64_t start_cycles,
                   std::uint64_t bytes, bool failed) noexcept;

/// A block that outlives its coroutine. `site` is the instruction that allocated it.
void record_escaped_block(Owner owner, std::uint64_t address, std::uint64_t bytes,
                          std::uint64_t site) noexcept;

/// Only while the trace consumes spans.
void record_allocation_span(const AllocationEvent& event, std::uint64_t start_cycles) noexcept;

}  // namespace perdure::detail
