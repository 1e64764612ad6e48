#include "replay/trace/tracefile.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

#include "replay/trace/damage.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

/// Segments are read and not mapped, so that one that shrinks or fails is an error and not a fault.
std::ifstream open_segment(const fs::path& file) {
  std::ifstream in;
  in.rdbuf()->pubsetbuf(nullptr, 0);
  in.open(file, std::ios::binary);
  if (!in) fail_errno("cannot open the trace file ", file);
  return in;
}

/// Returns how many of the bytes the file has.
std::size_t read_at(std::ifstream& in, const Packet& packet, void* out, std::size_t bytes) {
  in.seekg(static_cast<std::streamoff>(packet.offset));
  in.read(static_cast<char*>(out), static_cast<std::streamsize>(bytes));
  if (in.bad()) fail_errno("cannot read the trace file ", *packet.file);
  return in.gcount();
}

template <class... Parts>
[[noreturn]] void refuse(Errc code, const Packet& packet, const Parts&... parts) {
  fail_at(code, *packet.file, packet.offset, parts...);
}

void check_header(const Packet& packet, const TraceId& trace, std::uint64_t file_bytes) {
  const PacketHeader& header = packet.header;
  if (header.magic != PacketHeader::ctf_magic || header.stream_class != 0) {
    refuse(Errc::corrupt, packet,
           "no packet starts here; a trace's directory holds only its own files");
  }
  if (header.trace != trace) {
    refuse(Errc::corrupt, packet, "the packet is from the trace ", to_string(header.trace),
           ", and the metadata from ", to_string(trace));
  }
  if (header.content_bits % 8 != 0 || header.packet_bits % 64 != 0 ||
      header.content_bits > header.packet_bits || packet.content_bytes() < sizeof header ||
      packet.content_bytes() > max_packet_content_bytes) {
    refuse(Errc::corrupt, packet, "a packet of ", header.packet_bits, " bits cannot have ",
           header.content_bits, " bits of content");
  }
  if (packet.offset + header.packet_bits / 8 > file_bytes) {
    refuse(Errc::truncated, packet, "the packet has ", header.packet_bits / 8,
           " bytes, but the file ends at ", file_bytes);
  }
}

void index_segment(const fs::directory_entry& entry, const TraceId& trace,
                   std::vector<Packet>& packets) {
  const std::uint64_t file_bytes = entry.file_size();
  std::ifstream in = open_segment(entry.path());
  Packet packet{std::make_shared<fs::path>(entry.path()), 0, {}};
  do {
    const std::size_t bytes = read_at(in, packet, &packet.header, sizeof packet.header);
    // A recorder that is closing cuts its last, empty packet off.
    if (bytes == 0 && packet.offset != 0) return;
    if (bytes < sizeof packet.header) refuse(Errc::truncated, packet, "it ends in a packet header");
    check_header(packet, trace, file_bytes);
    packets.push_back(packet);
    packet.offset += packet.header.packet_bits / 8;
  } while (packet.offset < file_bytes);
}

void check_order(const Packet& before, const Packet& packet) {
  if (packet.header.sequence == before.header.sequence) {
    refuse(Errc::corrupt, packet, "the same packet is in ", *before.file);
  }
  if (packet.header.events_discarded < before.header.events_discarded) {
    refuse(Errc::corrupt, packet, "the count of lost events goes down");
  }
}

}  // namespace

void Packet::read_content(char* out) const {
  std::ifstream in = open_segment(*file);
  if (read_at(in, *this, out, content_bytes()) < content_bytes()) {
    refuse(Errc::truncated, *this, "the file has shrunk since it was opened");
  }
}

std::vector<Tracefile> index_tracefiles(const fs::path& directory, const TraceId& trace) {
  std::vector<Packet> packets;
  for (const fs::directory_entry& entry : fs::directory_iterator{directory}) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && name != "metadata" && entry.is_regular_file()) {
      index_segment(entry, trace, packets);
    }
  }
  std::ranges::sort(packets, {}, [](const Packet& packet) {
    return std::pair{packet.header.tracefile, packet.header.sequence};
  });

  std::vector<Tracefile> tracefiles;
  for (Packet& packet : packets) {
    if (tracefiles.empty() || tracefiles.back().number != packet.header.tracefile) {
      tracefiles.push_back({packet.header.tracefile, {}});
    } else {
      check_order(tracefiles.back().packets.back(), packet);
    }
    tracefiles.back().packets.push_back(std::move(packet));
  }
  return tracefiles;
}

}  // namespace perdure::detail
