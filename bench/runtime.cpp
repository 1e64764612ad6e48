// Switching, allocating and snapshotting, each beside a reference. The `ratio` counter is perdure's
// time over the reference's, from the best run of each.

#include <benchmark/benchmark.h>
#include <lz4frame.h>
#include <boost/context/detail/fcontext.hpp>

#include <perdure/coroutine.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <vector>

#include "bench/stopwatch.hpp"

namespace {

namespace context = boost::context::detail;

void require(bool is_right) {
  if (!is_right) throw std::logic_error{"the benchmark's result is wrong"};
}

/// Times both sides in turn. Each does `operations` of whatever is compared.
template <class Ours, class Reference>
void compare(benchmark::State& state, double operations, Ours ours, Reference reference) {
  double best_ours = std::numeric_limits<double>::max();
  double best_reference = best_ours;
  while (state.KeepRunning()) {
    perdure::bench::Stopwatch watch;
    reference();
    best_reference = std::min(best_reference, watch.lap());
    ours();
    const double seconds = watch.lap();
    best_ours = std::min(best_ours, seconds);
    state.SetIterationTime(seconds);
  }
  state.counters["each_s"] = best_ours / operations;
  state.counters["reference_s"] = best_reference / operations;
  state.counters["ratio"] = best_ours / best_reference;
}

constexpr long round_trips = 1'000'000;
constexpr long sum_of_round_trips = round_trips * (round_trips - 1) / 2;

void raw_round_trips() {
  std::vector<std::byte> stack(64 * 1024);
  auto counter = context::make_fcontext(stack.data() + stack.size(), stack.size(),
                                        [](context::transfer_t caller) {
                                          for (long i = 0;; ++i)
                                            caller = context::jump_fcontext(caller.fctx, &i);
                                        });
  long sum = 0;
  for (long i = 0; i < round_trips; ++i) {
    const context::transfer_t yielded = context::jump_fcontext(counter, nullptr);
    counter = yielded.fctx;
    sum += *static_cast<const long*>(yielded.data);
  }
  require(sum == sum_of_round_trips);
}

void next_and_yield(benchmark::State& state) {
  const auto ours = [] {
    perdure::Coroutine<long> counter{[](perdure::Yield<long>& yield) {
      for (long i = 0; i < round_trips; ++i) yield(i);
    }};
    long sum = 0;
    while (counter.next()) sum += counter.value();
    require(sum == sum_of_round_trips);
  };
  compare(state, round_trips, ours, raw_round_trips);
}

constexpr std::size_t allocations = 1'000'000;

/// Keeps a window of blocks from 16 to 256 bytes, replacing one at a time.
template <class Allocate, class Free>
void churn(Allocate allocate, Free free) {
  std::array<std::size_t*, 1024> window{};
  for (std::size_t i = 0; i < allocations; ++i) {
    std::size_t*& block = window[i % window.size()];
    require(block == nullptr || *block == i - window.size());
    free(block);
    block = static_cast<std::size_t*>(allocate(16 + i * 2654435761 % 241));
    *block = i;
  }
  for (std::size_t* block : window) free(block);
}

void new_and_delete(benchmark::State& state) {
  const auto ours = [] {
    perdure::Coroutine<void>{[](perdure::Yield<void>&) {
      churn([](std::size_t size) { return ::operator new(size); },
            [](void* block) { ::operator delete(block); });
    }}.next();
  };
  compare(state, allocations, ours, [] { churn(std::malloc, std::free); });
}

/// Half of each number is noise, so that they compress to about half.
std::vector<std::uint64_t> noisy_numbers() {
  std::vector<std::uint64_t> numbers(32 << 20);
  for (std::uint64_t i = 0; i < numbers.size(); ++i) numbers[i] = i * 0x9e3779b97f4a7c15 >> 32;
  return numbers;
}

void snapshot_of_a_vector(benchmark::State& state) {
  perdure::Coroutine<std::size_t> holder{[](perdure::Yield<std::size_t>& yield) {
    const std::vector<std::uint64_t> numbers = noisy_numbers();
    yield(numbers.size() * sizeof numbers[0]);
    benchmark::DoNotOptimize(numbers.data());
  }};
  holder.next();
  const std::size_t bytes = holder.value();
  const std::filesystem::path file = "/dev/shm/perdure-bench.snap";

  const std::vector<std::uint64_t> numbers = noisy_numbers();
  LZ4F_preferences_t checksummed{};
  checksummed.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  std::vector<std::byte> frame(LZ4F_compressFrameBound(bytes, &checksummed));
  compare(
      state, 1, [&] { require(holder.save_snapshot(file).block_bytes == bytes); },
      [&] {
        require(LZ4F_compressFrame(frame.data(), frame.size(), numbers.data(), bytes,
                                   &checksummed) < bytes);
      });
  std::filesystem::remove(file);
}

void settings(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Iterations(7)->Unit(benchmark::kMillisecond);
}

BENCHMARK(next_and_yield)->Apply(settings);
BENCHMARK(new_and_delete)->Apply(settings);
BENCHMARK(snapshot_of_a_vector)->Apply(settings);

}  // namespace

BENCHMARK_MAIN();
