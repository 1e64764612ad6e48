#include "gpu/common/sample.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include "gpu/common/core.hpp"

namespace perdure::detail {
namespace {

constexpr auto max_ts_ns = std::numeric_limits<std::uint64_t>::max();
constexpr auto max_latency_us = std::numeric_limits<std::uint32_t>::max();

class Sampler {
 public:
  Sampler(const Grid& grid, std::uint64_t seed)
      : grid_(grid),
        span_ns_(std::min<Uint128>(Uint128{grid.n_windows} * grid.window_size_ns, max_ts_ns)),
        random_(seed) {}

  /// The event at `index` of `count`.
  CompactEvent event(Shape shape, std::size_t index, std::size_t count) {
    if (shape == Shape::extreme) return extreme();
    if (shape == Shape::hot_cell) return ordinary(span_ns_ / 2, grid_.n_entities / 2);
    const auto ts_ns = shape == Shape::shuffled
                           ? below(span_ns_)
                           : static_cast<std::uint64_t>(Uint128{span_ns_} * index / count);
    return ordinary(ts_ns, below(grid_.n_entities));
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return multiply_high(random_(), bound); }

  std::uint64_t one_of(std::initializer_list<std::uint64_t> values) {
    return values.begin()[below(values.size())];
  }

  CompactEvent ordinary(std::uint64_t ts_ns, std::uint32_t entity) {
    const auto bits = random_();
    return CompactEvent::pack(ts_ns, entity, bits % 200'000, bits >> 60 == 0);
  }

  CompactEvent extreme() {
    const auto edge_ns = below(grid_.n_windows + 2) * grid_.window_size_ns;
    const auto ts_ns = one_of({edge_ns - 1, edge_ns, edge_ns + 1, random_(), 0, max_ts_ns});
    const auto entity = one_of({0, below(grid_.n_entities), grid_.n_entities - 1, grid_.n_entities,
                                CompactEvent::max_entity});
    const auto latency_us = one_of({0, 0xFFFF, 0x1'0000, below(max_latency_us), max_latency_us});
    return CompactEvent::pack(ts_ns, entity, latency_us, below(2) == 0);
  }

  Grid grid_;
  std::uint64_t span_ns_;
  std::mt19937_64 random_;
};

}  // namespace

std::string_view to_string(Shape shape) {
  constexpr std::array names{"sorted", "shuffled", "hot_cell", "extreme"};
  return names.at(static_cast<std::size_t>(shape));
}

std::vector<CompactEvent> sample_events(const Grid& grid, Shape shape, std::size_t count,
                                        std::uint64_t seed) {
  Sampler sampler{grid, seed};
  std::vector<CompactEvent> events;
  events.reserve(count);
  for (std::size_t i = 0; i < count; ++i) events.push_back(sampler.event(shape, i, count));
  return events;
}

}  // namespace perdure::detail
