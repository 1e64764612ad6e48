#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/trace/ended_traces.hpp"

namespace perdure::detail {

/// Keeps a trace, and the ended ones beside it, below a size. It makes room for each new file
/// before that file exists, by removing the ended traces and then this one's oldest segments.
///
/// Threads may share it. After the constructor, no member allocates, locks or waits.
class DiskCap {
 public:
  static constexpr std::uint64_t least_bytes = 1024 * 1024;

  struct Segment {
    std::uint64_t tracefile = 0;
    std::uint64_t number = 0;
    std::uint64_t bytes = 0;
  };

  /// `directory` is the trace's descriptor, which outlives this.
  DiskCap(std::uint64_t max_bytes, int directory, std::vector<TraceRemoval> ended);

  /// What a file of this size takes: whole blocks.
  static std::uint64_t counted_bytes(std::uint64_t bytes) noexcept {
    return (bytes + 4095) / 4096 * 4096;
  }

  /// Makes room for a file. Returns false if the files that must stay leave too little.
  [[nodiscard]] bool reserve(std::uint64_t bytes) noexcept;
  /// The file has been removed, or was never made.
  void release(std::uint64_t bytes) noexcept;
  /// The segment is full, and may be dropped when its turn comes.
  void retire(const Segment& segment) noexcept;

  /// Segments get smaller as threads get more, so that the open ones leave room for the closed.
  void add_thread() noexcept { ++threads_; }
  [[nodiscard]] std::uint64_t max_segment_bytes() const noexcept;

 private:
  /// A place in a ring. Entry n may be written when `turn` is n, and read when it is n + 1.
  struct Place {
    std::atomic<std::uint64_t> turn;
    Segment segment;
  };

  bool drop_from_ended_traces() noexcept;
  bool drop_oldest_segment() noexcept;
  void drop(const Segment& segment) noexcept;

  std::uint64_t max_bytes_;
  int directory_;
  std::atomic<std::uint64_t> threads_{0};
  std::atomic<std::uint64_t> used_bytes_{0};
  /// The part of `used_bytes_` that cannot be dropped.
  std::atomic<std::uint64_t> held_bytes_{0};

  std::vector<TraceRemoval> ended_;
  std::atomic<std::size_t> next_ended_{0};

  std::vector<Place> retired_;
  std::atomic<std::uint64_t> oldest_retired_{0};
  std::atomic<std::uint64_t> next_retired_{0};
};

}  // namespace perdure::detail
