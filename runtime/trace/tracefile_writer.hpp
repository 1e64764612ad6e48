#pragma once

#include <perdure/detail/trace_encoding.hpp>

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>

#include "runtime/trace/trace_directory.hpp"
#include "schema/base/assert.hpp"
#include "schema/trace_packet.hpp"

namespace perdure::detail {

/// Appends events to one tracefile, which is a series of mapped segment files, each a series of
/// packets. The files are valid CTF after every store, so the process may be killed anywhere.
///
/// One thread at a time uses a writer. No member allocates, locks, throws or changes `errno`.
class TracefileWriter {
 public:
  TracefileWriter(TraceDirectory directory, std::uint64_t number) noexcept
      : directory_(directory), number_(number) {}
  /// Gives the last segment's unused space back.
  ~TracefileWriter();
  TracefileWriter(const TracefileWriter&) = delete;
  TracefileWriter& operator=(const TracefileWriter&) = delete;

  /// Creates the first segment now, instead of with the first event. Returns 0 or an error number.
  int open(std::uint64_t cycles) noexcept;
  [[nodiscard]] bool is_open() const noexcept { return packet_ != nullptr; }
  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }
  /// Needs an open writer. Those that the disk cap has dropped count too.
  [[nodiscard]] std::uint64_t packets() const noexcept { return packet_->sequence + 1; }

  /// Later events are this thread's, and begin a packet that says so.
  void set_thread(std::uint64_t thread_id) noexcept {
    thread_id_ = thread_id;
    limit_ = cursor_;
  }

  /// Commits the event, or returns false if there is no room for it.
  bool write(std::uint16_t type, std::uint64_t cycles, EventFields fields) noexcept {
    // The counters of two processors may differ a little, and readers stop if time goes back.
    cycles_ = std::max(cycles_, cycles);
    if (!has_room(sizeof(EventHeader) + fields.most_bytes())) [[unlikely]] {
      const std::size_t bytes = sizeof(EventHeader) + fields.bytes();
      if (!has_room(bytes) && !make_room(bytes)) return false;
    }
    std::byte* start = cursor_;
    std::byte* end = fields.write(start + sizeof(EventHeader));
    // It has been written over the end of its packet.
    PERDURE_ASSERT(end <= limit_, "a trace event grew while it was being recorded");
    const auto cpu = static_cast<std::uint16_t>(sched_getcpu());
    new (start) EventHeader{type, cycles_, cpu};
    cursor_ = end;
    publish(packet_->end_cycles, cycles_);
    publish(packet_->content_bits, bits_to(end));
    return true;
  }

  /// The disk cap never drops the segment that has the last event.
  void keep_segment() noexcept { keep_segment_ = true; }

  /// Needs an open writer. Threads may call this together on one that is given no events.
  void count_lost_event() noexcept {
    std::atomic_ref{packet_->events_discarded}.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  /// One store, which follows all those before it.
  static void publish(std::uint64_t& field, std::uint64_t value) noexcept {
    std::atomic_ref{field}.store(value, std::memory_order_release);
  }

  [[nodiscard]] std::uint64_t bits_to(const std::byte* end) const noexcept {
    return (end - reinterpret_cast<const std::byte*>(packet_)) * std::uint64_t{8};
  }

  [[nodiscard]] bool has_room(std::size_t bytes) const noexcept {
    return bytes <= static_cast<std::size_t>(limit_ - cursor_);
  }

  [[gnu::noinline]] bool make_room(std::size_t event_bytes) noexcept;
  bool split_packet(std::size_t event_bytes) noexcept;
  int start_segment(std::size_t least_bytes) noexcept;
  PacketHeader* write_next_header(std::span<std::byte> space) noexcept;
  void enter(PacketHeader* packet) noexcept;
  [[nodiscard]] std::size_t next_segment_bytes() const noexcept;
  void unmap_segment() noexcept;
  void leave_segment_for(std::span<std::byte> next) noexcept;

  /// Events go between these two, in `packet_`, which reaches to the end of `segment_`.
  std::byte* cursor_ = nullptr;
  std::byte* limit_ = nullptr;
  PacketHeader* packet_ = nullptr;
  std::uint64_t cycles_ = 0;

  std::span<std::byte> segment_;
  std::uint64_t segments_ = 0;
  /// When `segment_` began.
  std::uint64_t segment_cycles_ = 0;
  bool keep_segment_ = false;
  /// After a failure to create a segment, events are dropped without trying until then.
  std::uint64_t retry_cycles_ = 0;
  std::uint64_t thread_id_ = 0;
  TraceDirectory directory_;
  std::uint64_t number_;
};

}  // namespace perdure::detail
