#include "runtime/trace/clock.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <thread>

#include "runtime/arch/machine.hpp"
#include "schema/base/cycle_rate.hpp"

namespace perdure::detail {
namespace {

constexpr std::uint64_t ns_per_second = 1'000'000'000;

constinit std::atomic<std::uint64_t> earliest_start_cycles{0};
constinit std::atomic<CycleRate> duration_rate{};

/// The tightest of a few tries, since an interrupt may come between the two readings.
template <class Clock>
ClockSample sample() {
  ClockSample best;
  std::uint64_t best_spread = std::numeric_limits<std::uint64_t>::max();
  for (int attempt = 0; attempt < 5; ++attempt) {
    const std::uint64_t before = read_cycles();
    const std::chrono::nanoseconds now = Clock::now().time_since_epoch();
    const std::uint64_t spread = read_cycles() - before;
    if (spread <= best_spread) {
      best = {before + spread / 2, static_cast<std::uint64_t>(now.count())};
      best_spread = spread;
    }
  }
  return best;
}

}  // namespace

ClockSample sample_real_time() noexcept { return sample<std::chrono::system_clock>(); }

NominalClock measure_clock() noexcept {
  const ClockSample first = sample<std::chrono::steady_clock>();
  std::this_thread::sleep_for(std::chrono::milliseconds{2});
  const ClockSample second = sample<std::chrono::steady_clock>();
  const ClockSample now = sample_real_time();

  // A long double holds any 64-bit integer exactly.
  const long double cycles_per_ns =
      static_cast<long double>(second.cycles - first.cycles) / (second.ns - first.ns);
  const auto zero_ns =
      static_cast<std::uint64_t>(std::max(now.ns - now.cycles / cycles_per_ns, 0.0L));
  return {.cycles_per_second = static_cast<std::uint64_t>(cycles_per_ns * ns_per_second),
          .offset_seconds = zero_ns / ns_per_second,
          .offset_cycles = static_cast<std::uint64_t>(zero_ns % ns_per_second * cycles_per_ns)};
}

void start_durations(std::uint64_t trace_start_cycles, const NominalClock& clock) noexcept {
  earliest_start_cycles = trace_start_cycles;
  duration_rate = CycleRate::per_second(clock.cycles_per_second);
}

std::uint64_t ns_since(std::uint64_t start_cycles, std::uint64_t now) noexcept {
  const std::uint64_t start = std::max(start_cycles, earliest_start_cycles.load());
  return start < now ? duration_rate.load().to_ns(now - start) : 0;
}

}  // namespace perdure::detail
