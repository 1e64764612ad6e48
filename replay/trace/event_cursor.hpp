#pragma once

#include <perdure/trace_reader.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "replay/trace/trace.hpp"

namespace perdure::detail {

/// What the cursors of one reader share.
struct ReadState {
  std::uint64_t from_ns = 0;
  std::uint64_t to_ns = std::numeric_limits<std::uint64_t>::max();
  /// By `EventType::index`, 1 for a type that is left out. If it is empty, none is.
  std::vector<std::uint8_t> unwanted;
  std::optional<std::string> tracefile;
  replay::ProgressCallback progress;
  std::uint64_t bytes_done = 0;
  std::uint64_t bytes_total = 0;
};

/// Steps through a tracefile's wanted events, with one packet in memory. Damage goes to the log,
/// and costs the rest of its packet.
class EventCursor {
 public:
  /// The arguments must outlive the cursor.
  EventCursor(const OpenTrace& trace, std::size_t tracefile, ReadState& state, DamageLog& damage);
  EventCursor(const EventCursor&) = delete;
  EventCursor& operator=(const EventCursor&) = delete;

  /// Those of the next packet that has any, in time order and valid until the next call. Empty at
  /// the end.
  std::span<const replay::Event> next_events();

  [[nodiscard]] const OpenTrace& trace() const { return trace_; }
  [[nodiscard]] const replay::Tracefile& tracefile() const {
    return trace_.trace.tracefiles[tracefile_];
  }
  [[nodiscard]] std::uint64_t thread_id() const { return thread_id_; }

  /// `Errc::corrupt`, with the file and offset of one of the current events.
  [[nodiscard]] Error error_at_event(const replay::Event& event, std::string_view cause) const;

 private:
  void skip_run();
  void load_packet(const PacketRun& run);
  void decode(std::size_t content_bytes, const PacketHeader& header);
  [[nodiscard]] Error damage_at(const char* event, std::string_view cause) const;

  const OpenTrace& trace_;
  std::size_t tracefile_;
  ReadState& state_;
  DamageLog& damage_;

  /// The first of these is being read, and its next packet is at `next_offset_`.
  std::span<const PacketRun> runs_;
  std::uint64_t next_offset_;
  std::uint64_t cycles_ = 0;

  std::uint64_t packet_offset_ = 0;
  std::uint64_t thread_id_ = 0;
  std::vector<char> buffer_;
  char* content_ = nullptr;
  std::vector<replay::Event> events_;
};

}  // namespace perdure::detail
