#include "schema/base/assert.hpp"

#include <cstdio>
#include <cstdlib>

namespace perdure::detail {

void assertion_failed(const char* file, int line, const std::string& message) {
  std::fprintf(stderr, "perdure: %s (%s:%d)\n", message.c_str(), file, line);
  std::abort();
}

}  // namespace perdure::detail
