#include "runtime/trace/tracefile_writer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "runtime/memory/observers.hpp"
#include "runtime/trace/disk_cap.hpp"
#include "runtime/trace/prefaulter.hpp"
#include "schema/base/prefault.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_segment_bytes = 8 * 1024 * 1024;
/// Under a cap, since any of the control tracefile's segments may have to stay.
constexpr std::size_t max_capped_control_bytes = 64 * 1024;

/// At least a nanosecond. babeltrace2 orders packets by their start, and may swap two that tie.
constexpr std::uint64_t packet_gap_cycles = 16;

/// About a tenth of a second.
constexpr std::uint64_t retry_delay_cycles = std::uint64_t{1} << 28;

/// A writer that fills a segment within about half a second gets help with the next one's pages.
constexpr std::uint64_t busy_segment_cycles = std::uint64_t{1} << 30;

/// On failure the span is empty, `errno` is set, and no file is left.
std::span<std::byte> map_new_file(const TraceDirectory& directory, const char* name,
                                  std::size_t bytes) {
  const int file = create_trace_file(directory, name, bytes);
  if (file < 0) return {};
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  const int error = errno;
  close(file);
  if (mapping == MAP_FAILED) {
    remove_trace_file(directory, name, bytes);
    errno = error;
    return {};
  }
  madvise(mapping, bytes, MADV_DONTFORK);
  return {static_cast<std::byte*>(mapping), bytes};
}

}  // namespace

TracefileWriter::~TracefileWriter() {
  if (!is_open()) return;
  const UnobservedScope keep_errno;
  cycles_ = std::max(cycles_, read_cycles());
  // The padding becomes a packet of its own first, so that the file is whole at either length.
  const bool padded = split_packet(0);
  const auto used_bytes = reinterpret_cast<std::byte*>(packet_) - segment_.data();
  unmap_segment();
  if (!padded) return;

  const int file = openat(directory_.descriptor, SegmentName{number_, segments_ - 1}.visible(),
                          O_WRONLY | O_CLOEXEC);
  if (file < 0) return;
  [[maybe_unused]] const int untrimmed = ftruncate(file, used_bytes);
  close(file);
}

int TracefileWriter::open(std::uint64_t cycles) noexcept {
  const UnobservedScope keep_errno;
  cycles_ = cycles;
  return start_segment(min_segment_bytes);
}

bool TracefileWriter::make_room(std::size_t event_bytes) noexcept {
  if (sizeof(PacketHeader) + event_bytes > max_packet_content_bytes) return false;
  const UnobservedScope keep_errno;
  if (!is_open() || !split_packet(event_bytes)) {
    if (cycles_ < retry_cycles_) return false;
    if (start_segment(align_up(2 * sizeof(PacketHeader) + event_bytes, min_segment_bytes)) != 0) {
      retry_cycles_ = cycles_ + retry_delay_cycles;
      return false;
    }
  }
  prefault({cursor_, limit_});
  return true;
}

/// Starts a packet in the padding of the current one, if the event would fit there.
bool TracefileWriter::split_packet(std::size_t event_bytes) noexcept {
  const auto padding = segment_.subspan(align_up(cursor_ - segment_.data(), alignof(PacketHeader)));
  if (sizeof(PacketHeader) + event_bytes > padding.size()) return false;
  PacketHeader* next = write_next_header(padding);
  publish(packet_->packet_bits, bits_to(padding.data()));
  enter(next);
  return true;
}

int TracefileWriter::start_segment(std::size_t least_bytes) noexcept {
  const SegmentName name{number_, segments_};
  const std::size_t bytes = std::max(next_segment_bytes(), least_bytes);
  std::span<std::byte> segment = map_new_file(directory_, name.hidden(), bytes);
  if (segment.empty()) segment = map_new_file(directory_, name.hidden(), least_bytes);
  if (segment.empty()) return errno;

  PacketHeader* packet = write_next_header(segment);
  if (renameat(directory_.descriptor, name.hidden(), directory_.descriptor, name.visible()) != 0) {
    const int error = errno;
    munmap(segment.data(), segment.size());
    remove_trace_file(directory_, name.hidden(), segment.size());
    return error;
  }
  if (is_open()) leave_segment_for(segment);
  segment_ = segment;
  segment_cycles_ = cycles_;
  enter(packet);
  // Readers count losses from one packet to the next, so the first stays empty and has none.
  if (segments_++ == 0) split_packet(0);
  return 0;
}

/// Ends the current packet's time, and writes an empty packet that fills `space`.
PacketHeader* TracefileWriter::write_next_header(std::span<std::byte> space) noexcept {
  std::uint64_t begin_cycles = cycles_ - std::min(cycles_, packet_gap_cycles);
  if (is_open()) {
    begin_cycles = cycles_ = std::max(cycles_, packet_->begin_cycles + packet_gap_cycles);
    publish(packet_->end_cycles, cycles_);
  }
  return std::construct_at(
      reinterpret_cast<PacketHeader*>(space.data()),
      PacketHeader{.trace = directory_.id,
                   .tracefile = number_,
                   .begin_cycles = begin_cycles,
                   .end_cycles = cycles_,
                   .content_bits = sizeof(PacketHeader) * 8,
                   .packet_bits = space.size() * 8,
                   .sequence = is_open() ? packet_->sequence + 1 : 0,
                   .events_discarded = is_open() ? packet_->events_discarded : 0,
                   .thread_id = thread_id_});
}

void TracefileWriter::enter(PacketHeader* packet) noexcept {
  auto* start = reinterpret_cast<std::byte*>(packet);
  packet_ = packet;
  cursor_ = start + sizeof(PacketHeader);
  limit_ = start + std::min(packet->packet_bits / 8, max_packet_content_bytes);
}

/// Each segment is twice the last, so a killed process leaves little more padding than content.
std::size_t TracefileWriter::next_segment_bytes() const noexcept {
  std::size_t bytes = std::min(2 * segment_.size(), max_segment_bytes);
  if (directory_.cap != nullptr) {
    bytes = std::min(bytes, directory_.cap->max_segment_bytes());
    if (number_ == control_tracefile) bytes = std::min(bytes, max_capped_control_bytes);
  }
  return bytes;
}

void TracefileWriter::unmap_segment() noexcept {
  if (directory_.prefaulter != nullptr && directory_.prefaulter->hand_over(segment_)) return;
  munmap(segment_.data(), segment_.size());
}

void TracefileWriter::leave_segment_for(std::span<std::byte> next) noexcept {
  const bool busy = cycles_ - segment_cycles_ < busy_segment_cycles;
  const bool helped =
      busy && directory_.prefaulter != nullptr && directory_.prefaulter->offer(next, segment_);
  if (!helped) unmap_segment();
  if (!std::exchange(keep_segment_, false) && directory_.cap != nullptr) {
    directory_.cap->retire({number_, segments_ - 1, segment_.size()});
  }
}

}  // namespace perdure::detail
