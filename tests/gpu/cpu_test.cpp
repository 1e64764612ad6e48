#include <perdure/feature_kernel.hpp>

#include <algorithm>
#include <cfenv>
#include <random>

#include "gpu/check/reference.hpp"
#include "gpu/common/core.hpp"
#include "gpu/common/host.hpp"
#include "gpu/common/sample.hpp"
#include "gpu/common/totals.hpp"
#include "gpu/cpu/cpu_accumulator.hpp"
#include "gpu/cpu/packed_sums.hpp"
#include "schema/base/available_memory.hpp"
#include "tests/gpu/cases.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {

using namespace detail;

TEST_CASE("the kernel gives the cells worked out by hand", "[gpu]") {
  const std::vector events{
      CompactEvent::pack(9, 0, 5, false),  CompactEvent::pack(10, 0, 7, true),
      CompactEvent::pack(19, 0, 1, false), CompactEvent::pack(0, 1, max_u32, true),
      CompactEvent::pack(0, 1, 1, true),   CompactEvent::pack(0, 2, 1, false),
      CompactEvent::pack(20, 1, 1, false), CompactEvent::pack(max_u64, 0, 1, false),
      CompactEvent::pack(20, 2, 1, true)};
  const auto features = compute_features(events, {2, 2, 10});

  const std::vector<FeatureCell> expected{
      {0, 0, 1, 0, 5}, {1, 0, 2, 1, 8}, {0, 1, 2, 2, 0x1'0000'0000}, {1, 1, 0, 0, 0}};
  CHECK(features.cells == expected);
  CHECK(features.events_kept == 5);
  CHECK(features.events_dropped == DroppedEvents{.entity_only = 1, .window_only = 2, .both = 1});
}

TEST_CASE("division by reciprocal equals division", "[gpu]") {
  std::mt19937_64 random{1};
  std::vector<std::uint64_t> divisors{max_u64};
  for (int bit = 0; bit < 64; ++bit) {
    const auto power = std::uint64_t{1} << bit;
    divisors.insert(divisors.end(), {power, power + 1, 2 * power - 1, power + random() % power});
  }
  for (const auto divisor : divisors) {
    const Reciprocal reciprocal{divisor};
    for (int bits = 0; bits < 64; ++bits) {
      const auto edge = (bits == 0 ? max_u64 : random() >> bits) / divisor * divisor;
      for (const auto dividend : {edge - 1, edge, edge + 1, random()}) {
        if (reciprocal.divide(dividend) != dividend / divisor) FAIL(dividend << " / " << divisor);
      }
    }
    CHECK(reciprocal.divide(max_u64) == max_u64 / divisor);
  }
}

TEST_CASE("each instruction set matches the definition, however the work is cut", "[gpu]") {
  const auto grid = GENERATE(from_range(awkward_grids()));
  const auto shape = GENERATE(from_range(sample_shapes));
  const auto events = sample_events(grid, shape, 40'001, grid.window_size_ns);
  const auto expected = reference_features(events, grid);

  for (const auto set : supported_instruction_sets()) {
    for (const std::size_t batch : {events.size(), std::size_t{4999}, std::size_t{3}}) {
      CAPTURE(grid.window_size_ns, to_string(shape), to_string(set), batch);
      CpuAccumulator kernel{grid, {.max_threads = 3, .instruction_set = set, .chunk_events = 1013}};
      for (std::size_t done = 0; done < events.size(); done += batch) {
        kernel.add(std::span{events}.subspan(done, std::min(batch, events.size() - done)));
      }
      CHECK(kernel.info().threads == (batch == 3 ? 1 : 3));
      CHECK(kernel.finish() == expected);
    }
  }
}

TEST_CASE("windows have exact edges at every magnitude, in every rounding mode", "[gpu]") {
  const auto mode = GENERATE(FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO);
  std::mt19937_64 random{2};
  for (int bits = 0; bits < 64; ++bits) {
    const auto power = std::uint64_t{1} << bits;
    for (const auto size_ns : {power, 2 * power - 1, power + random() % power}) {
      const Grid grid{2, 200, size_ns};
      std::vector<CompactEvent> events;
      const auto add_edge = [&](std::uint64_t edge_ns) {
        for (const auto ts_ns : {edge_ns - 1, edge_ns, edge_ns + 1}) {
          events.insert(events.end(), 8, CompactEvent::pack(ts_ns, 1, 1, false));
        }
      };
      for (std::uint64_t window = 0; window <= grid.n_windows; ++window) add_edge(window * size_ns);
      // Far outside the grid, a window's number or its first slot must not wrap around into it.
      for (int shift = 0; shift < 64; ++shift) {
        add_edge(size_ns << shift);
        add_edge(((std::uint64_t{1} << shift) / 3 + 1) * size_ns);
      }
      std::fesetround(mode);
      const auto features = compute_features(events, grid, {Backend::cpu});
      std::fesetround(FE_TONEAREST);
      CAPTURE(mode, size_ns);
      CHECK(features == reference_features(events, grid));
    }
  }
}

TEST_CASE("scattered events are exact in a table of any size, as bins and slots fill", "[gpu]") {
  // With no bins, with bins, and with more slots than a binned event can tell apart.
  const auto grid = GENERATE(Grid{300, 500, 1000}, Grid{700, 1000, 1000}, Grid{1500, 1500, 1000});
  auto events = sample_events(grid, Shape::shuffled, 600'001);
  for (std::size_t i = 0; i < events.size(); i += 2) {
    events[i] = CompactEvent::pack(grid.n_windows * 1000 - 1, i % 14, max_u32, i % 3 != 0);
  }
  const auto extremes = sample_events(grid, Shape::extreme, 20'000);
  events.insert(events.end(), extremes.begin(), extremes.end());
  const auto expected = reference_features(events, grid);

  for (const auto set : supported_instruction_sets()) {
    CAPTURE(grid.n_entities, to_string(set));
    CpuAccumulator kernel{grid, {.max_threads = 2, .instruction_set = set}};
    kernel.add(events);
    CHECK(kernel.finish() == expected);
  }
}

TEST_CASE("runs of one cell are exact, up to the end of time", "[gpu]") {
  const auto grid = GENERATE(from_range(awkward_grids()));
  std::vector<CompactEvent> events;
  for (const auto& run : sample_events(grid, Shape::extreme, 300)) {
    events.insert(events.end(), 41, run);
  }
  CAPTURE(grid.window_size_ns);
  CHECK(compute_features(events, grid) == reference_features(events, grid));
}

TEST_CASE("a packed word holds its largest events, and is full exactly at its capacity", "[gpu]") {
  const auto largest = PackedSums::of(CompactEvent::pack(0, 0, max_u32, true));
  PackedSums packed{};
  std::uint64_t added = 1;
  while (!packed.add(largest) && added <= PackedSums::capacity) ++added;
  CHECK(added == 1024);
  CHECK(packed.unpack().events == 1024);
  CHECK(packed.unpack().errors == 1024);
  CHECK(packed.unpack().latency_us == 1024 * std::uint64_t{max_u32});
}

TEST_CASE("cells and drops that spill stay exact", "[gpu]") {
  const auto count = GENERATE(1023U, 1024U, 1025U, 70'000U);
  const auto alternating = GENERATE(false, true);
  std::vector<CompactEvent> events;
  for (std::uint32_t i = 0; i < 2 * count; ++i) {
    const bool outside = alternating ? i % 2 == 1 : i >= count;
    events.push_back(CompactEvent::pack(outside ? 10 : 0, 0, max_u32, true));
  }
  const auto features = compute_features(events, {1, 1, 10});
  CHECK(features.cells.at(0) == FeatureCell{0, 0, count, count, std::uint64_t{count} * max_u32});
  CHECK(features.events_dropped.window_only == count);
}

TEST_CASE("each sum of a cell saturates by itself, and the event counts do not", "[gpu]") {
  Totals totals{{1, 2, 10}, 1};
  const auto first = totals.map().slot(0, 0);
  const auto second = totals.map().slot(1, 0);
  totals.add(first, {max_u32 - 1, 3, max_u64 - 1});
  totals.add(second, {max_u32, max_u32, 5});
  totals.add_table([](std::uint32_t) { return Sums{std::uint64_t{1} << 32, 1, 2}; });

  const auto features = totals.finish(std::uint64_t{8} << 32);
  CHECK(features.cells.at(0) == FeatureCell{0, 0, max_u32, 4, max_u64});
  CHECK(features.cells.at(1) == FeatureCell{1, 0, max_u32, max_u32, 7});
  CHECK(features.events_dropped.entity_only == std::uint64_t{2} << 32);
  CHECK(features.events_kept == std::uint64_t{4} << 32);
}

TEST_CASE("a grid that is empty or too large is refused, with the cause", "[gpu]") {
  const auto [grid, code, cause] = GENERATE(table<Grid, Errc, std::string>({
      {Grid{4, 4, 0}, Errc::invalid_argument, "window size is 0"},
      {Grid{0, 4, 1}, Errc::invalid_argument, "at least one entity"},
      {Grid{4, 0, 1}, Errc::invalid_argument, "one window"},
      {Grid{max_u32, max_u32, 1}, Errc::limit_exceeded, "too large for memory"},
      {Grid{65'536, 65'536, 1}, Errc::limit_exceeded, "4294967296 cells"},
  }));
  const auto error = error_from([&refused = grid] { FeatureKernel{refused}; });
  CHECK(error.code() == code);
  CHECK_THAT(error.what(), contains(cause));
}

TEST_CASE("a grid within the cell limit is still held to the memory there is", "[gpu]") {
  const auto error = error_from([] {
    check_grid({1000, 1000, 1}, available_memory_bytes() / 1000);
  });
  CHECK(error.code() == Errc::limit_exceeded);
  CHECK_THAT(error.what(), contains("MiB is available"));
}

TEST_CASE("a finished kernel says where it ran, and takes nothing more", "[gpu]") {
  FeatureKernel kernel{{2, 3, 1}};
  kernel.add({});
  CHECK(kernel.finish().cells.at(5) == FeatureCell{2, 1, 0, 0, 0});
  CHECK(kernel.info().backend == Backend::cpu);
  CHECK_THAT(kernel.info().why_not_cuda, contains("CUDA"));
  CHECK(error_from([&] { kernel.add({}); }).code() == Errc::invalid_state);
  CHECK(error_from([&] { kernel.finish(); }).code() == Errc::invalid_state);
}

}  // namespace perdure::test
