// The CPU feature kernel, beside reading the same memory with the same threads.

#include <benchmark/benchmark.h>

#include <perdure/feature_kernel.hpp>

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>

#include "bench/stopwatch.hpp"
#include "gpu/check/reference.hpp"
#include "gpu/sample.hpp"

namespace {

using namespace perdure;
using namespace perdure::detail;

constexpr unsigned threads = 2;

/// The counters are the kernel's rate as a percentage of reading's, from the best run of each.
/// `whole_%` includes making the cells and merging into them, and `add_%` is `add` alone.
void cpu_kernel(benchmark::State& state, Shape shape) {
  const auto events = sample_events(benchmark_grid, shape, benchmark_events);
  const auto expected = reference_features(events, benchmark_grid);
  auto best_read = std::numeric_limits<double>::max();
  auto best_add = best_read;
  auto best_whole = best_read;

  while (state.KeepRunning()) {
    bench::Stopwatch watch;
    benchmark::DoNotOptimize(read_memory(events, threads));
    const auto read = watch.lap();
    FeatureKernel kernel{benchmark_grid, {.backend = Backend::cpu, .max_threads = threads}};
    const auto start = watch.lap();
    kernel.add(events);
    const auto add = watch.lap();
    const auto features = kernel.finish();
    const auto whole = start + add + watch.lap();

    if (features != expected) throw std::logic_error{"the kernel's features are wrong"};
    state.SetIterationTime(whole);
    state.SetLabel(kernel.info().processor + ", " + std::to_string(kernel.info().threads) +
                   " threads");
    best_read = std::min(best_read, read);
    best_add = std::min(best_add, add);
    best_whole = std::min(best_whole, whole);
  }
  const auto n_events = static_cast<double>(events.size());
  state.counters["events/s"] = n_events / best_whole;
  state.counters["read_bytes/s"] = n_events * sizeof(CompactEvent) / best_read;
  state.counters["whole_%"] = 100 * best_read / best_whole;
  state.counters["add_%"] = 100 * best_read / best_add;
}

void settings(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Iterations(10)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(cpu_kernel, sorted, Shape::sorted)->Apply(settings);
BENCHMARK_CAPTURE(cpu_kernel, shuffled, Shape::shuffled)->Apply(settings);
BENCHMARK_CAPTURE(cpu_kernel, hot_cell, Shape::hot_cell)->Apply(settings);

}  // namespace

BENCHMARK_MAIN();
