#include <perdure/feature_kernel.hpp>

#include "gpu/automatic_accumulator.hpp"
#include "gpu/check/reference.hpp"
#include "gpu/common/sample.hpp"
#include "gpu/cuda/device_accumulator.hpp"
#include "tests/gpu/cases.hpp"
#include "tests/gpu/simulated_device.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

using namespace detail;

/// Empty where there is one.
std::string why_no_device() {
  try {
    open_cuda_device();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

TEST_CASE("the device's code matches the definition when simulated", "[gpu]") {
  const auto grid = GENERATE(from_range(awkward_grids()));
  const auto shape = GENERATE(from_range(sample_shapes));
  CAPTURE(grid.window_size_ns, to_string(shape));
  const auto events = sample_events(grid, shape, 2 * tile_events + 515);
  SimulatedDevice device;
  DeviceAccumulator kernel{device, grid, {.stage_events = events.size() + 1}};
  kernel.add(events);
  CHECK(kernel.finish() == reference_features(events, grid));
}

TEST_CASE("a block's cache holds a whole tile of the largest events", "[gpu]") {
  const std::vector events(tile_events, CompactEvent::pack(0, 0, max_u32, true));
  SimulatedDevice device;
  DeviceAccumulator kernel{device, {1, 1, 1}, {.stage_events = tile_events}};
  kernel.add(events);
  CHECK(kernel.finish().cells.at(0) ==
        FeatureCell{0, 0, tile_events, tile_events, std::uint64_t{tile_events} * max_u32});
}

TEST_CASE("input larger than the device and its table is exact at any pace of streams", "[gpu]") {
  const Grid grid{5, 7, 1000};
  const auto events = sample_events(grid, Shape::extreme, 10'000);
  SimulatedDevice device;
  device.eager_streams = GENERATE(range(0U, 4U));
  device.free_device_bytes = events.size() * sizeof(CompactEvent) / 4;
  CAPTURE(device.eager_streams);

  DeviceAccumulator kernel{device, grid, {.stage_events = 700, .table_capacity = 3001}};
  kernel.add(std::span{events}.first(123));
  kernel.add(std::span{events}.subspan(123));
  CHECK(kernel.finish() == reference_features(events, grid));
  CHECK(device.n_downloads == 4);
}

TEST_CASE("resident events serve several grids when simulated", "[gpu]") {
  const auto events = sample_events({5, 7, 1'000'003}, Shape::extreme, GENERATE(0, 3000));
  SimulatedDevice device;
  const auto resident = make_resident(device, events);
  for (const auto& grid : awkward_grids()) {
    DeviceAccumulator kernel{device, grid, {}};
    kernel.add_resident(resident.get(), events.size());
    CHECK(kernel.finish() == reference_features(events, grid));
  }
}

TEST_CASE("the self-check passes a sound device and fails a faulty one", "[gpu]") {
  SimulatedDevice device;
  CHECK_NOTHROW(check_against_cpu(device));
  device.loses_events = true;
  const auto error = error_from([&] { check_against_cpu(device); });
  CHECK(error.code() == Errc::device_failure);
  CHECK_THAT(error.what(), contains("self-check"));
}

TEST_CASE("without a device, CUDA is an error and auto says why it used the CPU", "[gpu]") {
  const auto reason = why_no_device();
  SKIP_UNLESS(!reason.empty(), "this machine has a CUDA device");
  const Grid grid{1, 1, 1};
  CHECK(error_from([&] { FeatureKernel(grid, {Backend::cuda}); }).code() == Errc::no_device);
  CHECK(error_from([] { ResidentEvents{std::span<const CompactEvent>{}}; }).code() ==
        Errc::no_device);

  const Grid large{256, 4096, 1000};
  const auto events = sample_events(large, Shape::shuffled, 1000);
  FeatureKernel kernel{large, {.max_threads = 1, .expected_events = max_u64}};
  kernel.add(events);
  CHECK(kernel.info().backend == Backend::cpu);
  CHECK(kernel.info().why_not_cuda == reason);
  CHECK(kernel.finish() == reference_features(events, large));
}

TEST_CASE("auto starts a device only where that repays its start-up and copies", "[gpu]") {
  struct Case {
    const char* name;
    Shape shape;
    std::uint32_t n_windows;
    unsigned threads;
    std::uint64_t millions;
    bool has_started;
    Backend faster;
  };
  const auto each = GENERATE(values<Case>({
      {"many cache misses", Shape::shuffled, 2100, 2, 1000, false, Backend::cuda},
      {"too few to repay starting", Shape::shuffled, 2100, 2, 32, false, Backend::cpu},
      {"as few, once started", Shape::shuffled, 2100, 2, 32, true, Backend::cuda},
      {"an unknown number", Shape::shuffled, 2100, 2, 0, true, Backend::cpu},
      {"threads that outrun the bus", Shape::shuffled, 2100, 16, 1'000'000, true, Backend::cpu},
      {"counted as fast as copied", Shape::sorted, 2100, 1, 1'000'000, true, Backend::cpu},
      {"a table that stays cached", Shape::shuffled, 200, 1, 1'000'000, true, Backend::cpu},
  }));
  CAPTURE(each.name);
  const Grid grid{256, each.n_windows, 1000};
  const auto events = sample_events(grid, each.shape, 3000);
  SimulatedDevice device;
  int opened = 0;
  const auto open = [&] {
    ++opened;
    return std::make_unique<DeviceAccumulator>(device, grid, DeviceTuning{.stage_events = 1000});
  };
  AutomaticAccumulator kernel{
      grid,
      {.max_threads = each.threads, .expected_events = each.millions * 1'000'000},
      {each.has_started, open}};
  kernel.add({});
  kernel.add(std::span{events}.first(2000));
  kernel.add(std::span{events}.subspan(2000));

  CHECK(kernel.info().backend == each.faster);
  CHECK(opened == (each.faster == Backend::cuda ? 1 : 0));
  CHECK(kernel.info().why_not_cuda.empty() == (each.faster == Backend::cuda));
  CHECK(kernel.finish() == reference_features(events, grid));
}

TEST_CASE("a CUDA device matches the definition, streamed and resident", "[gpu][device]") {
  const auto reason = why_no_device();
  SKIP_UNLESS(reason.empty(), reason);
  for (const auto shape : sample_shapes) {
    const auto events =
        sample_events({70, 130, 1 << 20}, shape, 3 * DeviceTuning{}.stage_events + 1);
    const ResidentEvents resident{events};
    for (const auto& grid : awkward_grids()) {
      CAPTURE(grid.window_size_ns, to_string(shape));
      const auto expected = reference_features(events, grid);
      CHECK(compute_features(events, grid, {Backend::cuda}) == expected);
      CHECK(resident.features(grid) == expected);
    }
  }
}

}  // namespace perdure::test
