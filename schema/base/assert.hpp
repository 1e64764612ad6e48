#pragma once

#include <string>

#include "schema/base/text.hpp"

namespace perdure::detail {

[[noreturn]] void assertion_failed(const char* file, int line, const std::string& message);

}  // namespace perdure::detail

/// Aborts on a bug, in release builds too. The arguments after the condition are the message.
#define PERDURE_ASSERT(condition, ...)                                   \
  ((condition) ? void()                                                  \
               : ::perdure::detail::assertion_failed(__FILE__, __LINE__, \
                                                     ::perdure::detail::concat(__VA_ARGS__)))
