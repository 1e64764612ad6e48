// Checks each backend against the kernel's definition, then times it beside the memory's speed.

#include <perdure/feature_kernel.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>

#include "gpu/check/device_read.hpp"
#include "gpu/check/reference.hpp"
#include "gpu/cuda/device.hpp"
#include "gpu/cuda/device_accumulator.hpp"
#include "gpu/host.hpp"
#include "gpu/sample.hpp"

namespace {

using namespace perdure;
using namespace perdure::detail;

constexpr bool built_with_cuda = PERDURE_WITH_CUDA;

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

double best_seconds(const std::function<void()>& work) {
  std::chrono::duration<double> best = std::chrono::hours{1};
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

/// Times the kernel on one input, a row for each way to run it.
class Benchmark {
 public:
  explicit Benchmark(Shape shape)
      : shape_(shape),
        events_(sample_events(benchmark_grid, shape, benchmark_events)),
        expected_(reference_features(events_, benchmark_grid)) {}

  void on_cpu() const {
    const auto threads = thread_limit(0);
    const auto reading = best_seconds([&] { read_memory(events_, threads); });
    whole_job("cpu", "reading the memory", reading,
              [&] { return compute_features(events_, benchmark_grid, {Backend::cpu}); });
  }

  void on_device(Device& device) const {
    const auto resident = make_resident(device, events_);
    const auto reading = best_seconds([&] {
      if constexpr (built_with_cuda) read_device_memory(resident.get(), events_.size());
    });
    print("cuda, resident, launch only", "reading device memory", reading,
          launch_seconds(device, resident.get()));

    const ResidentEvents kept{events_};
    whole_job("cuda, resident", "reading device memory", reading,
              [&] { return kept.features(benchmark_grid); });
    whole_job("cuda, from the host", "a pinned copy", pinned_copy_seconds(device),
              [&] { return compute_features(events_, benchmark_grid, {Backend::cuda}); });
  }

 private:
  double launch_seconds(Device& device, const CompactEvent* resident) const {
    const SlotMap map{benchmark_grid};
    const auto table = device.allocate<DeviceSums>(Place::device, map.n_slots());
    const auto stream = device.make_stream();
    return best_seconds([&] {
      stream->zero(table.get(), map.n_slots() * sizeof(DeviceSums));
      stream->launch({map, resident, events_.size(), table.get()});
      stream->wait();
    });
  }

  double pinned_copy_seconds(Device& device) const {
    const auto from = device.allocate<CompactEvent>(Place::pinned_host, events_.size());
    const auto to = device.allocate<CompactEvent>(Place::device, events_.size());
    const auto stream = device.make_stream();
    return best_seconds([&] {
      stream->upload(to.get(), from.get(), events_.size() * sizeof(CompactEvent));
      stream->wait();
    });
  }

  /// From the events to the finished cells, allocation included.
  void whole_job(const char* name, const char* reference, double reference_seconds,
                 const std::function<Features()>& job) const {
    require_equal(job(), expected_, name);
    print(name, reference, reference_seconds, best_seconds(job));
  }

  void print(const char* name, const char* reference, double reference_seconds,
             double seconds) const {
    std::printf("%-9s %-28s %9.0f M events/s %4.0f%% of %s\n",
                std::string{to_string(shape_)}.c_str(), name,
                static_cast<double>(events_.size()) / seconds / 1e6,
                100 * reference_seconds / seconds, reference);
  }

  Shape shape_;
  std::vector<CompactEvent> events_;
  Features expected_;
};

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
    for (const auto shape : {Shape::sorted, Shape::shuffled, Shape::hot_cell}) {
      const Benchmark benchmark{shape};
      benchmark.on_cpu();
      if (device) benchmark.on_device(*device);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
