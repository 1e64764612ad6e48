#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/trace/trace.hpp"

namespace perdure::detail {

/// Steps through a tracefile's events, with one packet in memory. The trace must outlive it.
class EventCursor {
 public:
  EventCursor(const Trace& trace, const Tracefile& tracefile)
      : trace_(&trace), unread_(tracefile.packets) {}
  EventCursor(const EventCursor&) = delete;
  EventCursor& operator=(const EventCursor&) = delete;

  /// Moves to the next event, at first to the first, or returns false. Throws `Error` at damage.
  bool next() {
    if (event_end_ == content_end_ && !load_packet()) [[unlikely]] {
      return false;
    }
    event_ = event_end_;
    if (content_end_ - event_ < std::ptrdiff_t{sizeof(EventHeader)})
      refuse("the event is cut short");
    const std::uint64_t previous_cycles = std::exchange(cycles_, std::uint64_t{header().cycles});
    layout_ = trace_->layout(header().type);
    if (layout_ == nullptr) refuse("the metadata has no event type with this id");
    if (cycles_ < previous_cycles || cycles_ > end_cycles_) {
      refuse("the event's time is out of order");
    }
    event_end_ = layout_->end_of(fields(), content_end_);
    if (event_end_ == nullptr) refuse("the event is cut short");
    return true;
  }

  [[nodiscard]] const Trace& trace() const { return *trace_; }
  [[nodiscard]] std::uint16_t type_id() const { return header().type; }
  [[nodiscard]] const EventLayout& layout() const { return *layout_; }
  [[nodiscard]] std::uint64_t cycles() const { return cycles_; }
  [[nodiscard]] std::uint16_t cpu() const { return header().cpu; }
  [[nodiscard]] std::uint64_t thread_id() const { return packet_->header.thread_id; }
  /// For the `EventField`s of `layout()`. Valid until the cursor moves.
  [[nodiscard]] const char* fields() const { return event_ + sizeof(EventHeader); }

  [[nodiscard]] std::uint64_t unix_ns() const {
    if (piece_ == nullptr || cycles_ > piece_->last_cycles) [[unlikely]] {
      piece_ = &trace_->clock().piece_at(cycles_);
    }
    return piece_->to_ns(cycles_);
  }

  /// Throws `Errc::corrupt`, with the event's file and offset.
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  [[nodiscard]] const EventHeader& header() const {
    return *reinterpret_cast<const EventHeader*>(event_);
  }
  bool load_packet();

  const Trace* trace_;
  std::span<const Packet> unread_;
  const Packet* packet_ = nullptr;
  std::vector<char> content_;
  const char* content_end_ = nullptr;
  std::uint64_t end_cycles_ = 0;

  const char* event_ = nullptr;
  const char* event_end_ = nullptr;
  std::uint64_t cycles_ = 0;
  const EventLayout* layout_ = nullptr;
  mutable const ClockMap::Piece* piece_ = nullptr;
};

}  // namespace perdure::detail
