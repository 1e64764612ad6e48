#pragma once

#include <cstdint>
#include <map>

namespace perdure::detail {

/// Any number of durations, in at most 14,592 buckets: 256 for each power of two.
class Latencies {
 public:
  void add(std::uint64_t duration_ns);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// Stops at the type's maximum.
  [[nodiscard]] std::uint64_t total_ns() const { return total_ns_; }

  /// The duration that `per_mille` thousandths of them do not exceed, by nearest rank, or 0 if
  /// there are none. It is one that was added, and less than 1/256 above the exact one. 1000 is
  /// exact.
  [[nodiscard]] std::uint64_t percentile_ns(std::uint64_t per_mille) const;

 private:
  struct Bucket {
    std::uint64_t count = 0;
    std::uint64_t longest_ns = 0;
  };

  /// By the shortest duration that each could hold.
  std::map<std::uint64_t, Bucket> buckets_;
  std::uint64_t count_ = 0;
  std::uint64_t total_ns_ = 0;
};

}  // namespace perdure::detail
