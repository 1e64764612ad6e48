// Programs that read MPFR's flags and FFTW's wisdom. An executable that can do so depends on them.

#include <fftw3.h>
#include <mpfr.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "program.hpp"

namespace suite {
namespace {

PROGRAM(mpfr_sticky_flag, outside_state) {
  mpfr_t root;
  mpfr_init2(root, 100);
  mpfr_sqrt_ui(root, 2, MPFR_RNDN);
  mpfr_clear(root);
  yield();
  return text(mpfr_inexflag_p() != 0);
}

PROGRAM(fftw_exported_wisdom, outside_state) {
  std::array<double, 32> signal{};
  fftw_destroy_plan(fftw_plan_r2r_1d(32, signal.data(), signal.data(), FFTW_R2HC, FFTW_MEASURE));
  yield();
  char* wisdom = fftw_export_wisdom_to_string();
  const bool has_plan = std::strstr(wisdom, "\n  (") != nullptr;
  std::free(wisdom);
  return text(has_plan);
}

}  // namespace
}  // namespace suite
