#include "replay/trace/packet_file.hpp"

#include <byteswap.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "schema/trace_types.hpp"

namespace perdure::detail {
namespace {

std::shared_ptr<const File> open_packets(const PacketFile& file) {
  if (file.kept_open) return file.kept_open;
  return explaining([&] { return std::make_shared<File>(file.path, O_RDONLY); },
                    "cannot read the trace file ", file.path);
}

void swap_header(PacketHeader& header) {
  header.magic = bswap_32(header.magic);
  for (std::uint64_t* field :
       {&header.tracefile, &header.begin_cycles, &header.end_cycles, &header.content_bits,
        &header.packet_bits, &header.sequence, &header.events_discarded, &header.thread_id}) {
    *field = bswap_64(*field);
  }
}

}  // namespace

PacketReader::PacketReader(const PacketFile& file) : file_(&file), open_(open_packets(file)) {}

std::uint64_t PacketReader::file_bytes() const {
  struct stat status {};
  if (fstat(open_->descriptor(), &status) != 0) {
    fail_errno("cannot read the trace file ", file_->path);
  }
  return status.st_size;
}

std::size_t PacketReader::read(std::uint64_t offset, void* out, std::size_t bytes) const {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t more =
        TEMP_FAILURE_RETRY(pread(open_->descriptor(), static_cast<char*>(out) + done, bytes - done,
                                 static_cast<off_t>(offset + done)));
    if (more < 0) fail_errno("cannot read the trace file ", file_->path, " at offset ", offset);
    if (more == 0) break;
    done += more;
  }
  return done;
}

std::optional<PacketHeader> PacketReader::header_at(std::uint64_t offset) const {
  const auto refuse = [&](Errc code, const auto&... parts) {
    fail_at(code, file_->path, offset, parts...);
  };
  PacketHeader header;
  const std::size_t bytes = read(offset, &header, sizeof header);
  if (bytes == 0) return std::nullopt;
  if (file_->big_endian) swap_header(header);

  if (bytes >= sizeof header.magic &&
      (header.magic != PacketHeader::ctf_magic || header.stream_class != 0)) {
    refuse(Errc::corrupt, "no packet starts here",
           offset == 0 ? ", and a trace's directory holds only its own files" : "");
  }
  if (bytes < sizeof header) refuse(Errc::truncated, "it ends in a packet header");
  if (header.trace != file_->trace) {
    refuse(Errc::corrupt, "the packet is from the trace ", to_string(header.trace),
           ", and the metadata from ", to_string(file_->trace));
  }
  if (header.content_bits % 8 != 0 || header.packet_bits % 64 != 0 ||
      header.content_bits > header.packet_bits || header.content_bits / 8 < sizeof header ||
      header.content_bits / 8 > file_->max_content_bytes) {
    refuse(Errc::corrupt, "a packet of ", header.packet_bits, " bits cannot have ",
           header.content_bits, " bits of content");
  }
  if (header.begin_cycles > header.end_cycles) {
    refuse(Errc::corrupt, "the packet ends before it begins");
  }
  return header;
}

std::optional<std::uint64_t> PacketReader::find_packet(std::uint64_t offset) const {
  PacketHeader wanted{.trace = file_->trace};
  if (file_->big_endian) swap_header(wanted);
  const std::string_view start{reinterpret_cast<const char*>(&wanted),
                               offsetof(PacketHeader, tracefile)};

  // Small, since the search starts again after each damaged packet.
  std::array<char, 4096> block{};
  for (;; offset += block.size() - start.size()) {
    const std::string_view bytes{block.data(), read(offset, block.data(), block.size())};
    if (const std::size_t at = bytes.find(start); at != std::string_view::npos) return offset + at;
    if (bytes.size() < block.size()) return std::nullopt;
  }
}

}  // namespace perdure::detail
