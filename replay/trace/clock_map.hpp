#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "schema/base/cycle_rate.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {

/// Cycles to Unix time, along straight lines between a trace's clock samples. Time never goes back:
/// where the system's clock did, it stands still until that clock has caught up.
class ClockMap {
 public:
  /// The line from one sample up to the next.
  struct Piece {
    std::uint64_t begin_cycles = 0;
    std::uint64_t last_cycles = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t begin_ns = 0;
    CycleRate rate{};

    [[nodiscard]] std::uint64_t to_ns(std::uint64_t cycles) const {
      return rate.to_ns(cycles - begin_cycles, begin_ns);
    }
  };

  /// `nominal` is the line while there is no sample, and gives the slope after the last. Before the
  /// first, time is the first's.
  explicit ClockMap(const NominalClock& nominal);

  /// A sample whose cycles are not past the last one's is ignored.
  void add_sample(std::uint64_t cycles, std::uint64_t unix_ns);
  [[nodiscard]] bool has_samples() const { return pieces_.size() > 1; }

  [[nodiscard]] const Piece& piece_at(std::uint64_t cycles) const;
  [[nodiscard]] std::uint64_t to_ns(std::uint64_t cycles) const {
    return piece_at(cycles).to_ns(cycles);
  }

 private:
  CycleRate nominal_;
  std::vector<Piece> pieces_;
};

}  // namespace perdure::detail
