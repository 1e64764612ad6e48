#include "runtime/trace/disk_cap.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "runtime/trace/trace_directory.hpp"

namespace perdure::detail {
namespace {

constexpr std::uint64_t max_retired_segments = 65536;

}  // namespace

DiskCap::DiskCap(std::uint64_t max_bytes, int directory, std::vector<TraceRemoval> ended)
    : max_bytes_(max_bytes),
      directory_(directory),
      ended_(std::move(ended)),
      retired_(std::min(max_bytes / min_segment_bytes, max_retired_segments)) {
  for (const TraceRemoval& step : ended_) used_bytes_ += step.bytes;
  for (std::size_t entry = 0; entry < retired_.size(); ++entry) retired_[entry].turn = entry;
}

bool DiskCap::reserve(std::uint64_t bytes) noexcept {
  const std::uint64_t counted = counted_bytes(bytes);
  // Nothing is dropped for a file that would not fit anyway.
  if (held_bytes_.fetch_add(counted) + counted > max_bytes_) {
    held_bytes_ -= counted;
    return false;
  }
  used_bytes_ += counted;
  while (used_bytes_ > max_bytes_) {
    if (!drop_from_ended_traces() && !drop_oldest_segment()) {
      release(bytes);
      return false;
    }
  }
  return true;
}

void DiskCap::release(std::uint64_t bytes) noexcept {
  used_bytes_ -= counted_bytes(bytes);
  held_bytes_ -= counted_bytes(bytes);
}

void DiskCap::retire(const Segment& segment) noexcept {
  held_bytes_ -= segment.bytes;
  for (;;) {
    std::uint64_t entry = next_retired_;
    Place& place = retired_[entry % retired_.size()];
    const std::uint64_t turn = place.turn;
    if (turn == entry && next_retired_.compare_exchange_strong(entry, entry + 1)) {
      place.segment = segment;
      place.turn = entry + 1;
      return;
    }
    // The ring is full.
    if (turn < entry && !drop_oldest_segment()) return drop(segment);
  }
}

std::uint64_t DiskCap::max_segment_bytes() const noexcept {
  const std::uint64_t share = max_bytes_ / (4 * std::max<std::uint64_t>(threads_, 16));
  return share / min_segment_bytes * min_segment_bytes;
}

bool DiskCap::drop_from_ended_traces() noexcept {
  const std::size_t step = next_ended_++;
  if (step >= ended_.size()) return false;
  for (const std::filesystem::path& path : ended_[step].paths) std::remove(path.c_str());
  used_bytes_ -= ended_[step].bytes;
  return true;
}

bool DiskCap::drop_oldest_segment() noexcept {
  for (;;) {
    std::uint64_t entry = oldest_retired_;
    Place& place = retired_[entry % retired_.size()];
    const std::uint64_t turn = place.turn;
    if (turn < entry + 1) return false;
    if (turn == entry + 1 && oldest_retired_.compare_exchange_strong(entry, entry + 1)) {
      const Segment segment = place.segment;
      place.turn = entry + retired_.size();
      drop(segment);
      return true;
    }
  }
}

void DiskCap::drop(const Segment& segment) noexcept {
  const auto name = [&](std::uint64_t number) { return SegmentName{segment.tracefile, number}; };
  // Another thread may have stalled as it dropped an earlier one, and a kill would leave a hole.
  std::uint64_t oldest = segment.number;
  while (segment.tracefile != control_tracefile && oldest != 0 &&
         faccessat(directory_, name(oldest - 1).visible(), F_OK, 0) == 0) {
    --oldest;
  }
  for (; oldest <= segment.number; ++oldest) unlinkat(directory_, name(oldest).visible(), 0);
  used_bytes_ -= segment.bytes;
}

}  // namespace perdure::detail
