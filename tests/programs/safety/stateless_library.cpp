#include "safety/small_libraries.hpp"

int digit_sum(unsigned long number) {
  int sum = 0;
  for (; number != 0; number /= 10) sum += static_cast<int>(number % 10);
  return sum;
}
