#pragma once

// Another producer's CTF trace becomes perdure's packets, so that one reader serves both. A
// converted event's cycles are its Unix time.

#include <perdure/trace_reader.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "schema/base/file.hpp"

namespace perdure::detail {

inline constexpr std::size_t max_converted_packet_bytes = 64 << 20;
/// An event's CPU, where its trace does not say.
inline constexpr std::uint16_t unknown_cpu = 0xFFFF;

struct ConvertedStream {
  std::string name;
  replay::Losses losses;
};

struct ConvertedDescription {
  std::string uuid;
  std::string producer;
  /// By event type id.
  std::vector<replay::EventType> event_types;
  /// By tracefile number.
  std::vector<ConvertedStream> streams;
};

/// Reads the trace with libbabeltrace2, and writes its packets to `out`. Throws `Errc::corrupt` at
/// damage, but some damage makes the library abort or exhaust memory: see `convert_in_child`.
ConvertedDescription convert_ctf(const std::filesystem::path& directory, const File& out);

}  // namespace perdure::detail
