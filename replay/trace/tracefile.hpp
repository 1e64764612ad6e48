#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "replay/trace/damage.hpp"
#include "replay/trace/packet_file.hpp"

namespace perdure::detail {

/// The end of a gap that no packet follows.
inline constexpr std::uint64_t endless_gap = std::numeric_limits<std::uint64_t>::max();

/// Consecutive packets of one tracefile in one file, as they were when the trace was opened. A
/// sound segment is one run, so the index does not grow with the number of packets.
struct PacketRun {
  std::shared_ptr<const PacketFile> file;
  std::uint64_t offset = 0;
  PacketHeader first;
  PacketHeader last;
  /// Where the last event ends, or 0 if there is none. A running process may have added more since.
  std::uint64_t events_end = 0;
  std::uint64_t content_bytes = 0;
  /// The count of lost events has not risen since this time.
  std::uint64_t steady_from_cycles = endless_gap;
  /// The file ends inside `last`.
  bool is_cut = false;
};

/// One writer's packets.
struct TracefileIndex {
  std::uint64_t number = 0;
  /// In sequence. There is at least one.
  std::vector<PacketRun> runs;
  std::uint64_t events_discarded = 0;
  /// Those before the last that no file holds.
  std::uint64_t packets_missing = 0;
  /// Where the newest gap ends, whether of packets or of discarded events. 0 if there is none.
  std::uint64_t whole_from_cycles = 0;
};

/// Reads the packet headers in `files`, and gives their tracefiles by number. After damage it goes
/// on with the next packet that it finds.
std::vector<TracefileIndex> index_tracefiles(std::vector<PacketFile> files, DamageLog& damage);

}  // namespace perdure::detail
