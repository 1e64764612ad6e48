#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <type_traits>

#include "runtime/trace/event_type.hpp"
#include "runtime/trace/events.hpp"
#include "runtime/trace/thread_slots.hpp"
#include "runtime/trace/tracefile_writer.hpp"
#include "schema/cycle_rate.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {

/// One trace being written: its directory, its metadata and its control tracefile. Threads write
/// their own events through `EventScope`, while it is the `active_recording`.
class Recording {
 public:
  /// Throws `Errc::io`, and then leaves no trace behind.
  Recording(const std::filesystem::path& folder, std::span<const Facility> facilities);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// Describes the facility in the trace. Its events are ignored until then. Any thread may call
  /// this at any time. Throws `Errc::io`, and then the trace is as it was.
  void add_facility(const Facility& facility);

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] std::uint64_t events_lost() const noexcept { return events_lost_; }

 private:
  friend class EventScope;

  void start(std::span<const Facility> facilities);
  void close_files() noexcept;
  void describe(std::span<const Facility> facilities);
  void announce(const Facility& facility);
  void record_process_start();
  void record_clock_sample();
  void start_sampler();
  void attach(ThreadSlot& slot) noexcept;
  void count_lost_event(TracefileWriter& tracefile) noexcept;

  template <class... Fields>
  void write(TracefileWriter& tracefile, const EventType<Fields...>& type, std::uint64_t cycles,
             std::type_identity_t<Fields>... fields) noexcept {
    if (!tracefile.write(type, cycles, fields...)) [[unlikely]] {
      count_lost_event(tracefile);
    }
  }

  std::uint64_t start_cycles_ = read_cycles();
  CycleRate rate_;
  /// By event type id.
  std::array<std::atomic<bool>, max_event_types> announced_{};

  std::filesystem::path path_;
  TraceDirectory directory_;
  std::atomic<std::uint64_t> next_tracefile_{first_thread_tracefile};
  std::atomic<std::uint64_t> events_lost_{0};
  /// Counts the losses of threads that could not create a tracefile to count them in.
  std::optional<TracefileWriter> lost_;

  /// Guards the three members below it.
  std::mutex control_mutex_;
  TraceDescription description_;
  std::optional<TracefileWriter> control_;
  bool ending_ = false;

  std::condition_variable wake_sampler_;
  std::thread sampler_;
};

/// Keeps the active recording, if there is one, from ending while this thread writes an event.
/// Scopes do not nest, and code in one must not yield.
class EventScope {
 public:
  EventScope() noexcept {
    if (!tracing()) return;
    if (thread_slot == nullptr) [[unlikely]] {
      take_thread_slot();
    }
    slot_ = thread_slot;
    if (slot_ == nullptr) return;
    // In this order, a recording that ends either sees the flag or is not seen.
    slot_->writing = true;
    recording_ = active_recording;
    cycles_ = read_cycles();
  }
  ~EventScope() {
    if (slot_ != nullptr) slot_->writing.store(false, std::memory_order_release);
  }
  EventScope(const EventScope&) = delete;
  EventScope& operator=(const EventScope&) = delete;

  /// Whether there is a recording, which the other members need.
  explicit operator bool() const noexcept { return recording_ != nullptr; }

  /// Only the part inside the trace counts: the start may be earlier, or another machine's.
  [[nodiscard]] std::uint64_t ns_since(std::uint64_t start_cycles) const noexcept {
    const std::uint64_t start = std::max(start_cycles, recording_->start_cycles_);
    return start < cycles_ ? recording_->rate_.to_ns(cycles_ - start) : 0;
  }

  /// The event's time is when the scope began.
  template <class... Fields>
  void write(const EventType<Fields...>& type, std::type_identity_t<Fields>... fields) noexcept {
    if (!recording_->announced_[type.id].load(std::memory_order_acquire)) return;
    if (!slot_->tracefile || slot_->thread_id == 0) [[unlikely]] {
      recording_->attach(*slot_);
    }
    recording_->write(*slot_->tracefile, type, cycles_, fields...);
  }

 private:
  ThreadSlot* slot_ = nullptr;
  Recording* recording_ = nullptr;
  std::uint64_t cycles_ = 0;
};

}  // namespace perdure::detail
