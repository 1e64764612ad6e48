#include "tests/outside_libraries/sample.hpp"

namespace {
long scale = 1;
}

long base_scale(long value) { return value * scale + RELEASE; }
void base_set_scale(long new_scale) { scale = new_scale; }
