// GMP and MPFR.

#include <gmpxx.h>
#include <mpfr.h>

#include <algorithm>
#include <cstring>

#include "program.hpp"

namespace suite {
namespace {

PROGRAM(gmp_factorial, outside_state) {
  mpz_class product = 1;
  for (int n = 1; n <= 30 * rounds; ++n) {
    product *= n;
    if (n % 30 == 0) yield();
  }
  return product.get_str();
}

void give_gmp_operator_new() {
  mp_set_memory_functions([](std::size_t size) { return ::operator new(size); },
                          [](void* old, std::size_t old_size, std::size_t size) {
                            void* block = ::operator new(size);
                            std::memcpy(block, old, std::min(old_size, size));
                            ::operator delete(old);
                            return block;
                          },
                          [](void* block, std::size_t) { ::operator delete(block); });
}

PROGRAM(gmp_hooked_harmonic_sum, hazard_free, give_gmp_operator_new) {
  mpq_class sum = 0;
  for (int n = 1; n <= 40 * rounds; ++n) {
    sum += mpq_class{1, n};
    if (n % 40 == 0) yield();
  }
  return sum.get_str();
}

std::string next_prime(const std::string& digits) {
  mpz_class number{digits};
  mpz_nextprime(number.get_mpz_t(), number.get_mpz_t());
  return number.get_str();
}

PROGRAM(gmp_within_each_round, hazard_free) {
  std::string prime = "1000000000000000000000000";
  for (int round = 0; round < rounds; ++round) {
    prime = next_prime(prime);
    yield();
  }
  return prime;
}

PROGRAM(gmp_default_precision, outside_state) {
  mpf_set_default_prec(512);
  yield();
  const mpf_class root = sqrt(mpf_class{2});
  mp_exp_t exponent = 0;
  return root.get_str(exponent);
}

double root_error(unsigned long number, mpfr_prec_t bits) {
  mpfr_t root;
  mpfr_init2(root, bits);
  mpfr_sqrt_ui(root, number, MPFR_RNDN);
  mpfr_sqr(root, root, MPFR_RNDN);
  mpfr_sub_ui(root, root, number, MPFR_RNDN);
  const double error = mpfr_get_d(root, MPFR_RNDN);
  mpfr_clear(root);
  return error;
}

PROGRAM(mpfr_within_each_round, hazard_free) {
  std::string errors;
  for (int round = 0; round < rounds; ++round) {
    errors += text(root_error(5 + round, 200));
    yield();
  }
  return errors;
}

PROGRAM(mpfr_default_precision, outside_state) {
  mpfr_set_default_prec(200);
  std::string errors;
  for (int round = 0; round < rounds; ++round) {
    errors += text(root_error(5 + round, mpfr_get_default_prec()));
    yield();
  }
  return errors;
}

PROGRAM(mpfr_constant_for_each_round, hazard_free) {
  double total = 0;
  for (int round = 1; round <= rounds; ++round) {
    mpfr_t pi;
    mpfr_init2(pi, 100L * round);
    mpfr_const_pi(pi, MPFR_RNDN);
    mpfr_log(pi, pi, MPFR_RNDN);
    total += mpfr_get_d(pi, MPFR_RNDN);
    mpfr_clear(pi);
    yield();
  }
  return text(total);
}

PROGRAM(mpfr_default_rounding, outside_state) {
  mpfr_set_default_rounding_mode(MPFR_RNDU);
  yield();
  return text(mpfr_get_default_rounding_mode());
}

}  // namespace
}  // namespace suite
