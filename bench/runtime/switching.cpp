// A host averages the numbers that a generator yields, with an inexact operation for each.

#include <boost/context/detail/fcontext.hpp>

#include <perdure/coroutine.hpp>

#include <cerrno>
#include <cfenv>
#include <cmath>
#include <vector>

#include "bench/runtime/rows.hpp"

namespace perdure::bench {
namespace {

namespace context = boost::context::detail;

constexpr long round_trips = 100'000;
constexpr double share = 1.0 / round_trips;

void require_mean(double mean) {
  require(std::abs(mean - (round_trips - 1) / 2.0) < 0.01, "the generator's mean is wrong");
}

[[gnu::noinline]] void average_with_perdure() {
  // As for any coroutine that is made before the host's first inexact operation.
  std::feclearexcept(FE_ALL_EXCEPT);
  Coroutine<long> counter{[](Yield<long>& yield) {
    for (long i = 0; i < round_trips; ++i) yield(i);
  }};
  // It differs from the coroutine's, as in most hosts.
  errno = ENOENT;
  double mean = 0;
  while (counter.next()) mean += static_cast<double>(counter.value()) * share;
  require_mean(mean);
}

[[gnu::noinline]] void average_with_boost() {
  // A jump is slower between sides whose status flags differ, so both start with this one raised.
  const volatile double tenth = 0.1;
  [[maybe_unused]] const volatile double inexact = tenth * tenth;
  std::vector<std::byte> stack(64 * 1024);
  auto counter = context::make_fcontext(stack.data() + stack.size(), stack.size(),
                                        [](context::transfer_t caller) {
                                          for (long i = 0;; ++i)
                                            caller = context::jump_fcontext(caller.fctx, &i);
                                        });
  double mean = 0;
  for (long i = 0; i < round_trips; ++i) {
    const context::transfer_t yielded = context::jump_fcontext(counter, nullptr);
    counter = yielded.fctx;
    mean += static_cast<double>(*static_cast<const long*>(yielded.data)) * share;
  }
  require_mean(mean);
  require(*static_cast<const unsigned*>(counter) == __builtin_ia32_stmxcsr(),
          "the reference's two sides differ in MXCSR");
}

}  // namespace

void switch_rows(Table& table) {
  if (!table.wants("switch")) return;
  table.compare({"`next()` and a yield, in a host that uses floating point",
                 "Two raw `jump_fcontext` calls", time_at_most(5)},
                [] { return best_of(50, round_trips, average_with_perdure, average_with_boost); });
}

}  // namespace perdure::bench
