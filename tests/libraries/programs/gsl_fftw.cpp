// GSL and FFTW.

#include <fftw3.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>
#include <gsl/gsl_randist.h>
#include <gsl/gsl_sf.h>
#include <gsl/gsl_statistics.h>

#include <complex>
#include <vector>

#include "program.hpp"

namespace suite {
namespace {

PROGRAM(gsl_special_functions, hazard_free) {
  std::vector<double> values;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 1; i <= 20; ++i) values.push_back(gsl_sf_bessel_J0(round + i / 20.0));
    yield();
  }
  return text(gsl_stats_sd(values.data(), 1, values.size()));
}

PROGRAM(gsl_workspace_for_each_round, hazard_free) {
  double total = 0;
  for (int round = 0; round < rounds; ++round) {
    gsl_integration_workspace* workspace = gsl_integration_workspace_alloc(100);
    gsl_function bell{[](double x, void*) { return std::exp(-x * x); }, nullptr};
    double area = 0;
    double error = 0;
    gsl_integration_qags(&bell, round, round + 1, 0, 1e-9, 100, workspace, &area, &error);
    gsl_integration_workspace_free(workspace);
    total += area;
    yield();
  }
  return text(total);
}

PROGRAM(gsl_generator, outside_state) {
  gsl_rng* generator = gsl_rng_alloc(gsl_rng_taus2);
  unsigned arrivals = 0;
  for (int round = 0; round < rounds; ++round) {
    arrivals += gsl_ran_poisson(generator, 40);
    yield();
  }
  gsl_rng_free(generator);
  return text(arrivals);
}

PROGRAM(gsl_error_handler_off, outside_state) {
  gsl_set_error_handler_off();
  int failures = 0;
  for (int round = 0; round < rounds; ++round) {
    gsl_sf_result result;
    failures += gsl_sf_log_e(1 - round, &result) == GSL_SUCCESS ? 0 : 1;
    yield();
  }
  return text(failures);
}

using Signal = std::vector<std::complex<double>>;

fftw_plan plan_in_place(Signal& signal) {
  auto* data = reinterpret_cast<fftw_complex*>(signal.data());
  return fftw_plan_dft_1d(static_cast<int>(signal.size()), data, data, FFTW_FORWARD, FFTW_ESTIMATE);
}

PROGRAM(fftw_lasting_plan, outside_state) {
  Signal signal(32, 1);
  fftw_plan plan = plan_in_place(signal);
  for (int round = 0; round < rounds; ++round) {
    signal[round] += 0.5;
    fftw_execute(plan);
    yield();
  }
  fftw_destroy_plan(plan);
  return text(signal[1]);
}

// The planner remembers what it has estimated, and would estimate the same again.
PROGRAM(fftw_plan_for_each_round, hazard_free) {
  Signal signal(32, 1);
  for (int round = 0; round < rounds; ++round) {
    signal[round] += 0.5;
    fftw_plan plan = plan_in_place(signal);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    yield();
  }
  return text(signal[1]);
}

PROGRAM(fftw_time_limit, outside_state) {
  fftw_set_timelimit(0);
  yield();
  Signal signal(32, 1);
  fftw_plan plan = plan_in_place(signal);
  fftw_execute(plan);
  fftw_destroy_plan(plan);
  return text(signal[0]);
}

}  // namespace
}  // namespace suite
