#pragma once

#include <array>
#include <cstdint>

namespace perdure::test {

/// What `trace-writer` has committed to its trace. It stores each count after the event.
struct WriterProgress {
  /// By thread.
  std::array<std::uint64_t, 3> slices{};
  /// Events of the facilities that it declared while recording.
  std::uint64_t added = 0;
  /// 1 while it is declaring one.
  std::uint64_t declaring = 0;
};

}  // namespace perdure::test
