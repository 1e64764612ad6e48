#include "replay/trace/clock_map.hpp"

#include <algorithm>

namespace perdure::detail {

ClockMap::ClockMap(const NominalClock& nominal)
    : nominal_(CycleRate::per_second(nominal.cycles_per_second)),
      pieces_{{.begin_ns =
                   nominal_.to_ns(nominal.offset_cycles, nominal.offset_seconds * 1'000'000'000),
               .rate = nominal_}} {}

void ClockMap::add_sample(std::uint64_t cycles, std::uint64_t unix_ns) {
  Piece& last = pieces_.back();
  if (cycles <= last.begin_cycles) return;
  if (!has_samples()) last.begin_ns = unix_ns;
  unix_ns = std::max(unix_ns, last.begin_ns);
  last.last_cycles = cycles - 1;
  last.rate = {unix_ns - last.begin_ns, cycles - last.begin_cycles};
  pieces_.push_back({.begin_cycles = cycles, .begin_ns = unix_ns, .rate = nominal_});
}

const ClockMap::Piece& ClockMap::piece_at(std::uint64_t cycles) const {
  return *std::ranges::lower_bound(pieces_, cycles, {}, &Piece::last_cycles);
}

}  // namespace perdure::detail
