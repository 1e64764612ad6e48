#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "replay/trace/damage.hpp"
#include "schema/base/file.hpp"
#include "schema/trace_packet.hpp"

namespace perdure::detail {

/// A segment of one of perdure's tracefiles, or the whole of another producer's converted trace.
struct PacketFile {
  std::filesystem::path path;
  TraceId trace{};
  bool big_endian = false;
  std::size_t max_content_bytes = max_packet_content_bytes;
  /// Set for a temporary file, which has no name to be opened by.
  std::shared_ptr<const File> kept_open{};
};

/// Reads a `PacketFile`. Files are not mapped, so that one that shrinks or fails is an `Error` and
/// not a fault.
class PacketReader {
 public:
  explicit PacketReader(const PacketFile& file);

  [[nodiscard]] std::uint64_t file_bytes() const;

  /// Returns how many of the bytes the file has.
  std::size_t read(std::uint64_t offset, void* out, std::size_t bytes) const;

  /// In this machine's byte order. Empty if the file ends at `offset`. Throws `Error` unless a
  /// packet of this trace, with possible sizes, starts there.
  [[nodiscard]] std::optional<PacketHeader> header_at(std::uint64_t offset) const;

  /// The first place from `offset` on that starts like a packet of this trace.
  [[nodiscard]] std::optional<std::uint64_t> find_packet(std::uint64_t offset) const;

 private:
  const PacketFile* file_;
  std::shared_ptr<const File> open_;
};

}  // namespace perdure::detail
