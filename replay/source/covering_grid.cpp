#include "replay/source/covering_grid.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t max_ns = std::numeric_limits<std::uint64_t>::max();

/// A chosen grid has as many windows as fit on a line, or fewer to stay within the cells.
constexpr std::uint64_t preferred_windows = 50;
constexpr std::uint64_t preferred_cells = 4 << 20;

constexpr std::uint64_t in_ns(std::chrono::nanoseconds time) { return time.count(); }

/// The least of `unit` times 1, 2, 5, 10, 20 and so on that is above `floor`, if one is.
std::uint64_t decimal_step_above(std::uint64_t floor, std::uint64_t unit) {
  for (;; unit *= 10) {
    for (const std::uint64_t step : {1, 2, 5, 10}) {
      if (unit > max_ns / step) return max_ns;
      if (unit * step > floor) return unit * step;
    }
  }
}

std::uint64_t round_size_above(std::uint64_t floor_ns) {
  if (floor_ns < in_ns(10s)) return decimal_step_above(floor_ns, 1);
  for (const auto size : std::initializer_list<std::chrono::seconds>{
           15s, 30s, 1min, 2min, 5min, 10min, 15min, 30min, 1h, 2h, 3h, 6h, 12h}) {
    if (in_ns(size) > floor_ns) return in_ns(size);
  }
  return decimal_step_above(floor_ns, in_ns(24h));
}

std::uint32_t entities_to_cover(const EventExtent& extent) {
  if (extent.n_entities > Grid::max_cells) {
    fail(Errc::limit_exceeded, "cannot cover entity ids up to ", extent.n_entities - 1,
         ": the grid would be too large for memory; give --entities to keep the lower ids");
  }
  return std::max(extent.n_entities, 1U);
}

std::uint32_t windows_to_cover(const EventExtent& extent, std::uint64_t window_size_ns) {
  if (window_size_ns == 0) return 1;  // The kernel refuses the size.
  const auto last_window = extent.last_ts_ns / window_size_ns;
  if (last_window >= Grid::max_cells) {
    fail(Errc::limit_exceeded, "cannot cover times up to ", extent.last_ts_ns, " ns in windows of ",
         window_size_ns, " ns: the grid would be too large for memory; give a longer --window-ns, ",
         "or --windows to keep the earlier ones");
  }
  return last_window + 1;
}

}  // namespace

Grid covering_grid(const GridRequest& request, const EventExtent& extent) {
  Grid grid;
  grid.n_entities = request.n_entities ? *request.n_entities : entities_to_cover(extent);

  const auto affordable = preferred_cells / std::max(grid.n_entities, 1U);
  const auto most_windows =
      request.n_windows ? *request.n_windows : std::min(affordable, preferred_windows);
  grid.window_size_ns = request.window_size_ns.value_or(
      round_size_above(extent.last_ts_ns / std::max<std::uint64_t>(most_windows, 1)));

  grid.n_windows =
      request.n_windows ? *request.n_windows : windows_to_cover(extent, grid.window_size_ns);
  return grid;
}

}  // namespace perdure::detail
