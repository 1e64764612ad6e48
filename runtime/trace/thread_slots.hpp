#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "runtime/trace/tracefile_writer.hpp"

namespace perdure::detail {

/// One thread's part in recording. A thread takes a slot with its first event and gives it back
/// when it exits, so a trace has as many tracefiles as it had threads at once. Slots are never
/// freed, which lets threads exit and recordings end in any order.
struct alignas(64) ThreadSlot {
  /// Set while the thread may be using the active recording or `tracefile`.
  std::atomic<bool> writing{false};
  std::atomic<bool> taken{true};
  /// The thread that `tracefile` takes its events to be from, or 0 if it has yet to be told.
  std::uint64_t thread_id = 0;
  /// Part of the active recording, once the slot has had an event in it.
  std::optional<TracefileWriter> tracefile;
  ThreadSlot* next = nullptr;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadSlot* thread_slot = nullptr;

/// Once, before the first recording becomes active.
void prepare_thread_slots() noexcept;

/// Sets `thread_slot`, unless the process is out of memory.
void take_thread_slot() noexcept;

/// Waits for the events being written, and closes every slot's tracefile. The recording must no
/// longer be the active one.
void close_thread_tracefiles(
    const std::function<void(const TracefileWriter&)>& before_closing) noexcept;

/// For the child of a `fork`, which must leave its parent's files alone.
void forget_thread_slots() noexcept;

}  // namespace perdure::detail
