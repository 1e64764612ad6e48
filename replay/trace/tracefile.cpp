#include "replay/trace/tracefile.hpp"

#include <algorithm>
#include <utility>

namespace perdure::detail {
namespace {

class SegmentIndexer {
 public:
  SegmentIndexer(const std::shared_ptr<const PacketFile>& file, std::vector<PacketRun>& runs,
                 DamageLog& damage)
      : file_(file), in_(*file), file_bytes_(in_.file_bytes()), runs_(runs), damage_(damage) {}

  void index() {
    if (file_bytes_ == 0) fail_at(Errc::truncated, file_->path, 0, "it is empty");
    for (std::optional<std::uint64_t> offset = 0; offset && *offset < file_bytes_;) {
      try {
        offset = add_packet(*offset);
      } catch (const Error& error) {
        damage_.add(error);
        in_run_ = false;
        offset = in_.find_packet(*offset + 1);
      }
    }
  }

 private:
  /// Returns where the next one starts.
  std::optional<std::uint64_t> add_packet(std::uint64_t offset) {
    const std::optional<PacketHeader> header = in_.header_at(offset);
    // A recorder that is closing cuts its last, empty packet off.
    if (!header) return std::nullopt;

    if (!std::exchange(in_run_, true) || header->tracefile != runs_.back().last.tracefile ||
        header->sequence != runs_.back().last.sequence + 1 ||
        header->begin_cycles < runs_.back().last.end_cycles ||
        header->events_discarded < runs_.back().last.events_discarded) {
      runs_.push_back({file_, offset, *header, *header});
    }
    PacketRun& run = runs_.back();
    const std::uint64_t content_bytes = std::min(header->content_bits / 8, file_bytes_ - offset);
    // A packet also counts what was lost between its end and the start of the next.
    run.steady_from_cycles =
        offset == run.offset || header->events_discarded != run.last.events_discarded
            ? endless_gap
            : std::min(run.steady_from_cycles, header->begin_cycles);
    run.last = *header;
    run.is_cut = content_bytes < header->content_bits / 8;
    run.content_bytes += content_bytes;
    if (content_bytes > sizeof(PacketHeader)) run.events_end = offset + content_bytes;

    if (header->packet_bits / 8 > file_bytes_ - offset) {
      fail_at(Errc::truncated, file_->path, offset, "the packet has ", header->packet_bits / 8,
              " bytes, but the file ends at ", file_bytes_);
    }
    return offset + header->packet_bits / 8;
  }

  std::shared_ptr<const PacketFile> file_;
  PacketReader in_;
  std::uint64_t file_bytes_;
  std::vector<PacketRun>& runs_;
  DamageLog& damage_;
  bool in_run_ = false;
};

void append_run(TracefileIndex& tracefile, PacketRun run, DamageLog& damage) {
  const auto report = [&](const auto&... parts) {
    damage.add(error_at(Errc::corrupt, run.file->path, run.offset, parts...));
  };
  std::uint64_t next_sequence = 0;
  if (!tracefile.runs.empty()) {
    const PacketRun& before = tracefile.runs.back();
    if (run.first.sequence <= before.last.sequence) {
      return report("the same packet is in ", before.file->path);
    }
    // Seeking trusts the packets' times, and would pass over this without a word.
    if (run.first.begin_cycles < before.last.end_cycles) {
      report("the packet begins before the one before it ends");
    }
    next_sequence = before.last.sequence + 1;
  }
  if (run.first.events_discarded < tracefile.events_discarded) {
    report("the count of lost events goes down");
  }
  std::uint64_t& whole_from = tracefile.whole_from_cycles;
  if (whole_from == endless_gap || run.first.sequence != next_sequence)
    whole_from = run.first.begin_cycles;
  if (run.last.events_discarded > tracefile.events_discarded) whole_from = run.steady_from_cycles;
  if (run.is_cut) whole_from = endless_gap;
  tracefile.packets_missing += run.first.sequence - next_sequence;
  tracefile.events_discarded = run.last.events_discarded;
  tracefile.runs.push_back(std::move(run));
}

}  // namespace

std::vector<TracefileIndex> index_tracefiles(std::vector<PacketFile> files, DamageLog& damage) {
  std::vector<PacketRun> runs;
  for (PacketFile& each : files) {
    const auto file = std::make_shared<const PacketFile>(std::move(each));
    try {
      SegmentIndexer{file, runs, damage}.index();
    } catch (const Error& error) {
      // A segment that a disk cap has just removed shows as missing packets.
      if (std::filesystem::exists(file->path)) damage.add(error);
    }
  }
  // Of two copies of a segment, the longer comes first and is kept.
  std::ranges::stable_sort(runs, {}, [](const PacketRun& run) {
    return std::tuple{run.first.tracefile, run.first.sequence, ~run.content_bytes};
  });

  std::vector<TracefileIndex> tracefiles;
  for (PacketRun& run : runs) {
    if (tracefiles.empty() || tracefiles.back().number != run.first.tracefile) {
      tracefiles.push_back({run.first.tracefile, {}});
    }
    append_run(tracefiles.back(), std::move(run), damage);
  }
  return tracefiles;
}

}  // namespace perdure::detail
