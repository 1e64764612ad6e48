#include "replay/analysis/latencies.hpp"

#include <algorithm>
#include <bit>

#include "gpu/common/saturating.hpp"

namespace perdure::detail {

void Latencies::add(std::uint64_t duration_ns) {
  constexpr int kept_bits = 9;
  const auto dropped_bits = std::bit_width(duration_ns >> kept_bits);
  Bucket& bucket = buckets_[duration_ns >> dropped_bits << dropped_bits];
  ++bucket.count;
  bucket.longest_ns = std::max(bucket.longest_ns, duration_ns);
  ++count_;
  total_ns_ = saturating_add(total_ns_, duration_ns);
}

std::uint64_t Latencies::percentile_ns(std::uint64_t per_mille) const {
  const std::uint64_t rank = (count_ * per_mille + 999) / 1000;
  std::uint64_t seen = 0;
  for (const auto& [shortest_ns, bucket] : buckets_) {
    seen += bucket.count;
    if (seen >= rank) return bucket.longest_ns;
  }
  return 0;
}

}  // namespace perdure::detail
