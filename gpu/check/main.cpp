// Checks each backend against the kernel's definition, then times it beside the memory's speed.

#include <perdure/feature_kernel.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>

#include "gpu/check/reference.hpp"
#include "gpu/check/trials.hpp"
#include "gpu/common/sample.hpp"
#include "gpu/cuda/device.hpp"

namespace {

using namespace perdure;
using namespace perdure::detail;

void require_equal(const Features& actual, const Features& expected, const std::string& what) {
  if (actual != expected) throw std::runtime_error{"wrong features: " + what};
}

/// Null, after saying why, where there is no device.
std::unique_ptr<Device> find_device() {
  try {
    return open_cuda_device();
  } catch (const Error& error) {
    std::printf("cuda: not checked and not measured: %s\n", error.what());
    return nullptr;
  }
}

void check(bool with_device) {
  const Grid grids[] = {{1, 1, 1},
                        {5, 7, 1'000'003},
                        {300, 500, 1 << 20},
                        {5000, 3, 86'400'000'000'000},
                        {2, 3, std::numeric_limits<std::uint64_t>::max() / 2}};
  for (const auto& grid : grids) {
    for (const auto shape : sample_shapes) {
      const auto events = sample_events(grid, shape, 300'007);
      const auto expected = reference_features(events, grid);
      const auto what = std::string{to_string(shape)} + " events in windows of " +
                        std::to_string(grid.window_size_ns) + " ns";
      require_equal(compute_features(events, grid, {Backend::cpu}), expected, "cpu, " + what);
      if (!with_device) continue;
      require_equal(compute_features(events, grid, {Backend::cuda}), expected, "cuda, " + what);
      require_equal(ResidentEvents{events}.features(grid), expected, "resident, " + what);
    }
  }
  std::printf("checks passed: %s\n", with_device ? "cpu and cuda" : "cpu");
}

/// Prints the median of a few rounds.
void report(const Trial& trial) {
  std::array<double, 5> shares{};
  for (auto& share : shares) {
    const auto [ours, reference] = trial.round();
    share = 100 * reference / ours;
  }
  std::ranges::sort(shares);
  std::printf("%s: %.0f%% of the rate of: %s\n", trial.work.c_str(), shares[shares.size() / 2],
              trial.reference.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const bool check_only = argc == 2 && std::string_view{argv[1]} == "--check";
  if (argc > 1 && !check_only) {
    std::fprintf(stderr, "usage: %s [--check]\n", argv[0]);
    return 2;
  }
  try {
    const auto device = find_device();
    if (device) std::printf("cuda: %s\n", device->name().c_str());
    check(device != nullptr);
    if (check_only) return 0;
    for (const auto shape : trial_shapes) {
      const Trials trials{shape};
      report(trials.on_cpu());
      if (device) std::ranges::for_each(trials.on_device(device.get()), report);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
