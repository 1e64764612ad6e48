#include "replay/trace/event_cursor.hpp"

#include <byteswap.h>

#include <algorithm>
#include <cstring>

namespace perdure::detail {

EventCursor::EventCursor(const OpenTrace& trace, std::size_t tracefile, ReadState& state,
                         DamageLog& damage)
    : trace_(trace),
      tracefile_(tracefile),
      state_(state),
      damage_(damage),
      runs_(trace.tracefiles[tracefile].runs),
      next_offset_(runs_.front().offset) {
  // A run's own end time may have been read a moment before its last event was committed.
  while (runs_.size() > 1 && trace.clock.to_ns(runs_[1].first.begin_cycles) < state.from_ns) {
    state.bytes_done += runs_.front().content_bytes;
    skip_run();
  }
}

void EventCursor::skip_run() {
  runs_ = runs_.subspan(1);
  if (!runs_.empty()) next_offset_ = runs_.front().offset;
}

std::span<const replay::Event> EventCursor::next_events() {
  events_.clear();
  while (events_.empty() && !runs_.empty()) {
    if (next_offset_ >= runs_.front().events_end) {
      skip_run();
      continue;
    }
    // Unless the packet's header says where the next one is, the run ends here.
    packet_offset_ = std::exchange(next_offset_, runs_.front().events_end);
    try {
      load_packet(runs_.front());
    } catch (const Error& error) {
      damage_.add(error);
    }
    if (state_.progress) state_.progress(state_.bytes_done, state_.bytes_total);
  }
  return events_;
}

void EventCursor::load_packet(const PacketRun& run) {
  const PacketReader in{*run.file};
  const auto refuse_shrunk = [&] {
    fail_at(Errc::truncated, run.file->path, packet_offset_,
            "the file has shrunk since it was opened");
  };
  // This second look at the header has an end time that covers all that the index saw committed.
  const std::optional<PacketHeader> header = in.header_at(packet_offset_);
  if (!header) return refuse_shrunk();
  if (trace_.clock.to_ns(header->begin_cycles) >= state_.to_ns) {
    runs_ = {};
    return;
  }
  next_offset_ = packet_offset_ + header->packet_bits / 8;
  const std::size_t bytes = std::min(header->content_bits / 8, run.events_end - packet_offset_);
  state_.bytes_done += bytes;
  if (trace_.clock.to_ns(header->end_cycles) < state_.from_ns) return;

  // The kernel copies much faster to the same place in a cache line as the bytes have in the file.
  constexpr std::size_t line_bytes = 64;
  buffer_.resize(std::max(buffer_.size(), line_bytes + bytes + event_slack_bytes));
  content_ =
      &buffer_[(packet_offset_ - reinterpret_cast<std::uintptr_t>(buffer_.data())) % line_bytes];
  if (in.read(packet_offset_, content_, bytes) < bytes) refuse_shrunk();
  thread_id_ = header->thread_id;
  decode(bytes, *header);
}

[[gnu::noinline]] void EventCursor::decode(std::size_t content_bytes, const PacketHeader& header) {
  const bool big_endian = runs_.front().file->big_endian;
  const std::span<const EventLayout> layouts = trace_.layouts;
  const std::span<const std::uint8_t> unwanted = state_.unwanted;
  const std::uint64_t from_ns = state_.from_ns;
  const std::uint64_t to_ns = state_.to_ns;
  const char* const limit = content_ + content_bytes;
  ClockMap::Piece piece = trace_.clock.piece_at(header.begin_cycles);

  const std::uint64_t end_cycles = header.end_cycles;
  std::uint64_t least_cycles = std::max(cycles_, header.begin_cycles);

  for (char* at = content_ + sizeof header; at < limit;) {
    if (limit - at < std::ptrdiff_t{sizeof(EventHeader)}) {
      throw damage_at(at, "the event is cut short");
    }
    auto& stamp = *reinterpret_cast<EventHeader*>(at);
    if (big_endian) stamp = {bswap_16(stamp.type), bswap_64(stamp.cycles), bswap_16(stamp.cpu)};
    if (stamp.type >= layouts.size() || layouts[stamp.type].type() == nullptr) {
      throw damage_at(at, "the metadata has no event type with this id");
    }
    const EventLayout& layout = layouts[stamp.type];
    const std::uint64_t cycles = stamp.cycles;
    if (cycles < least_cycles || cycles > end_cycles) {
      throw damage_at(at, "the event's time is out of order");
    }
    char* const fields = at + sizeof(EventHeader);
    const char* end = big_endian ? swap_bytes_of(layout.type()->fields, fields, limit)
                                 : layout.end_of(fields, limit);
    if (end == nullptr) throw damage_at(at, "the event is cut short");
    at += end - at;
    cycles_ = least_cycles = cycles;

    if (!unwanted.empty() && unwanted[layout.type()->index] != 0) continue;
    if (cycles > piece.last_cycles) [[unlikely]] {
      piece = trace_.clock.piece_at(cycles);
    }
    const std::uint64_t unix_ns = piece.to_ns(cycles);
    if (unix_ns >= from_ns && unix_ns < to_ns) {
      events_.push_back({unix_ns, *layout.type(), fields, *this});
    }
  }
}

Error EventCursor::damage_at(const char* event, std::string_view cause) const {
  return error_at(Errc::corrupt, runs_.front().file->path, packet_offset_ + (event - content_),
                  cause);
}

Error EventCursor::error_at_event(const replay::Event& event, std::string_view cause) const {
  return damage_at(event.fields_ - sizeof(EventHeader), cause);
}

}  // namespace perdure::detail
