#pragma once

#include <perdure/trace.hpp>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/trace/disk_cap.hpp"
#include "runtime/trace/events.hpp"
#include "runtime/trace/prefaulter.hpp"
#include "runtime/trace/thread_slots.hpp"
#include "runtime/trace/tracefile_writer.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {

/// One trace being written: its directory, its metadata and its control tracefile. Threads write
/// their own events through their slots, while it is the `active_recording`.
class Recording {
 public:
  /// Throws `Errc::io`, and then leaves no trace behind. Facilities must outlive the recording.
  Recording(const std::filesystem::path& folder, const TraceOptions& options,
            std::span<const Facility* const> facilities);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// Describes the facility in the trace, unless that has been done. If there is no room, that is
  /// tried again with each clock sample, and the facility's events are lost until then.
  void use(const Facility& facility);

  void note_switch(std::string_view facility, bool on);

  /// Says how long a tracefile is that gets no more events, so that readers can miss its end.
  void note_end(const TracefileWriter& tracefile);

  /// The slot is this thread's, and is marked as `writing`.
  template <class EventAt>
  void write(ThreadSlot& slot, std::uint16_t type, const EventAt& event_at) noexcept {
    if (!announced_[type].load(std::memory_order_acquire)) [[unlikely]] {
      return count_lost_event();
    }
    if (!slot.tracefile || slot.thread_id == 0) [[unlikely]] {
      attach(slot);
    }
    const std::uint64_t cycles = read_cycles();
    if (!slot.tracefile->write(type, cycles, fields_of(event_at(cycles)))) [[unlikely]] {
      count_lost_event(*slot.tracefile);
    }
  }

  /// For an event that never reached a tracefile.
  void count_lost_event() noexcept { count_lost_event(*lost_); }

  /// For the child of a `fork`, so that the trace counts as ended when its parent has.
  void leave_to_parent() noexcept;

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] std::uint64_t events_lost() const noexcept { return events_lost_; }

 private:
  void open_files(const TraceOptions& options, std::uint64_t start_cycles);
  void start(std::span<const Facility* const> facilities);
  void close_files() noexcept;
  void add_to_description(const Facility& facility);
  bool write_metadata();
  bool announce(const Facility& facility);
  void announce_waiting();
  void record_process_start();
  void record_clock_sample();
  void start_sampler();
  [[gnu::noinline]] void attach(ThreadSlot& slot) noexcept;
  void count_lost_event(TracefileWriter& tracefile) noexcept;

  template <class Event>
  static EventFields fields_of(const Event& event) noexcept {
    return EventFields::of(event);
  }
  static EventFields fields_of(EventFields fields) noexcept { return fields; }

  template <class Event>
  void write_control(const Event& event, std::uint64_t cycles = read_cycles());

  /// By event type id.
  std::array<std::atomic<bool>, max_event_types> announced_{};

  std::filesystem::path path_;
  TraceDirectory directory_;
  std::optional<DiskCap> cap_;
  Prefaulter prefaulter_;
  std::atomic<std::uint64_t> next_tracefile_{first_thread_tracefile};
  std::atomic<std::uint64_t> events_lost_{0};
  /// Counts the losses that have no tracefile of their own to be counted in.
  std::optional<TracefileWriter> lost_;

  /// Guards the members from here to `ending_`.
  std::mutex control_mutex_;
  TraceDescription description_;
  /// How many of its event types the metadata file has, and in how many bytes.
  std::size_t described_events_ = 0;
  std::size_t metadata_bytes_ = 0;
  /// Those in `description_` that have yet to be announced.
  std::vector<const Facility*> waiting_;
  std::optional<TracefileWriter> control_;
  bool ending_ = false;

  std::condition_variable wake_sampler_;
  std::thread sampler_;
};

/// Commits the event `event_at(cycles)` to the active recording, if there is one. `cycles` is the
/// event's time.
template <class EventAt>
void write_event(std::uint16_t type, const EventAt& event_at) noexcept {
  if (thread_slot == nullptr) [[unlikely]] {
    take_thread_slot();
  }
  ThreadSlot* slot = thread_slot;
  if (slot == nullptr) return;
  // In this order, a recording that ends either sees the flag or is not seen. The processor's part
  // of that order is left to `close_thread_tracefiles`, since a fence here would be a fifth of an
  // event's cost.
  const bool interrupts_another = slot->writing.load(std::memory_order_relaxed);
  slot->writing.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (Recording* recording = active_recording; recording != nullptr) {
    if (interrupts_another) [[unlikely]] {
      recording->count_lost_event();
    } else {
      recording->write(*slot, type, event_at);
    }
  }
  slot->writing.store(interrupts_another, std::memory_order_release);
}

}  // namespace perdure::detail
