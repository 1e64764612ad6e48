#pragma once

// The bytes of a tracefile, which the recorder writes and the reader reads. docs/trace-format.md
// describes them, and `metadata_text` declares the same layout to other tools.

#include <array>
#include <cstddef>
#include <cstdint>

namespace perdure::detail {

using TraceId = std::array<std::uint8_t, 16>;

/// The tracefiles that every trace has. Those of threads follow.
inline constexpr std::uint64_t control_tracefile = 0;
inline constexpr std::uint64_t lost_tracefile = 1;
inline constexpr std::uint64_t first_thread_tracefile = 2;

/// CTF's packet header and packet context. A packet starts at a multiple of 8 bytes.
struct PacketHeader {
  static constexpr std::uint32_t ctf_magic = 0xC1FC1FC1;

  std::uint32_t magic = ctf_magic;
  TraceId trace{};
  std::uint32_t stream_class = 0;
  std::uint64_t tracefile = 0;
  std::uint64_t begin_cycles = 0;
  std::uint64_t end_cycles = 0;
  /// This header and the committed events.
  std::uint64_t content_bits = 0;
  /// The content and its padding.
  std::uint64_t packet_bits = 0;
  std::uint64_t sequence = 0;
  /// Events that the tracefile has lost, from its start to the end of this packet.
  std::uint64_t events_discarded = 0;
  std::uint64_t thread_id = 0;
};

/// What comes before an event's fields. Events follow each other without padding.
struct [[gnu::packed, gnu::may_alias]] EventHeader {
  std::uint16_t type;
  std::uint64_t cycles;
  std::uint16_t cpu;
};

static_assert(sizeof(PacketHeader) == 88 && sizeof(EventHeader) == 12);

/// No packet's content is longer, so a reader can hold one in memory.
inline constexpr std::size_t max_packet_content_bytes = 128 * 1024;

}  // namespace perdure::detail
