// OpenMP.

#include <numeric>
#include <vector>

#include "program.hpp"

// clang-tidy has no <omp.h>.
extern "C" void omp_set_num_threads(int count);

namespace suite {
namespace {

PROGRAM(openmp_reduction, hazard_free) {
  long total = 0;
  for (int round = 0; round < rounds; ++round) {
#pragma omp parallel for reduction(+ : total)
    for (long i = 0; i < 10'000; ++i) total += i * i % (7 + round);
    yield();
  }
  return text(total);
}

PROGRAM(openmp_stencil, hazard_free) {
  std::vector<double> now(200);
  std::vector<double> next(200);
  now[100] = 1;
  for (int round = 0; round < rounds; ++round) {
#pragma omp parallel for
    for (int i = 1; i < 199; ++i) next[i] = (now[i - 1] + now[i] + now[i + 1]) / 3;
    now.swap(next);
    yield();
  }
  return text(now[101]);
}

// For `num_threads`, Clang asks its runtime for the thread's number once, and keeps that handle.
PROGRAM(openmp_chosen_team, outside_state) {
  long total = 0;
  for (int round = 0; round < rounds; ++round) {
#pragma omp parallel for reduction(+ : total) num_threads(2)
    for (long i = 0; i < 10'000; ++i) total += i % (3 + round);
    yield();
  }
  return text(total);
}

// What the other thread allocates is in the process heap.
PROGRAM(openmp_workers_allocate, outside_state) {
  std::vector<std::vector<int>> rows(4);
  for (int round = 0; round < rounds; ++round) {
#pragma omp parallel for num_threads(2)
    for (int row = 0; row < 4; ++row) rows[row].push_back(row + round);
    yield();
  }
  return text(std::accumulate(rows[3].begin(), rows[3].end(), 0));
}

PROGRAM(openmp_thread_count, outside_state) {
  omp_set_num_threads(5);
  yield();
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads += 1;
  return text(threads);
}

PROGRAM(openmp_yield_in_region, outside_state) {
  long total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic) num_threads(1)
  for (int round = 0; round < rounds; ++round) {
    total += round;
    yield();
  }
  return text(total);
}

}  // namespace
}  // namespace suite
