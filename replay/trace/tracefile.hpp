#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "schema/trace_packet.hpp"

namespace perdure::detail {

/// Where a packet is, and its header as it was when the trace was opened.
struct Packet {
  std::shared_ptr<const std::filesystem::path> file;
  std::uint64_t offset = 0;
  PacketHeader header;

  [[nodiscard]] std::size_t content_bytes() const { return header.content_bits / 8; }

  /// Fills `out` with the header and the events.
  void read_content(char* out) const;
};

/// One writer's events, in time order.
struct Tracefile {
  std::uint64_t number = 0;
  /// In sequence, from any number of segment files. There is at least one.
  std::vector<Packet> packets;

  [[nodiscard]] std::uint64_t events_discarded() const {
    return packets.back().header.events_discarded;
  }
  /// Those before the last that no file holds.
  [[nodiscard]] std::uint64_t packets_missing() const {
    return packets.back().header.sequence - (packets.size() - 1);
  }
};

/// Reads the packet headers in a trace's directory, and gives its tracefiles by number.
std::vector<Tracefile> index_tracefiles(const std::filesystem::path& directory,
                                        const TraceId& trace);

}  // namespace perdure::detail
