#include <cstdlib>

#include "safety/small_libraries.hpp"

namespace {

constexpr int capacity = 4096;
int options[capacity];
int* tallies[capacity];
int tallies_opened = 0;

}  // namespace

void set_option(int number, int value) { options[number % capacity] = value; }
int option(int number) { return options[number % capacity]; }

int open_tally() {
  const int handle = tallies_opened++ % capacity;
  tallies[handle] = static_cast<int*>(std::calloc(1, sizeof(int)));
  return handle;
}

int add_to_tally(int handle, int amount) {
  return tallies[handle] == nullptr ? -1 : *tallies[handle] += amount;
}
