#include "tests/outside_libraries/sample.hpp"

long plugin_triple(long value) { return 3 * value + RELEASE; }

long plugin_next() {
  static long count = 0;
  return ++count;
}

long plugin_count() { return plugin_next(); }
bool plugin_is_count(long (*function)()) { return function == plugin_count; }
