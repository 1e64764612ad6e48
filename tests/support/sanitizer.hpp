#pragma once

#include <string_view>

#include "snapshot/model/sanitizers.hpp"

namespace perdure::test {

inline bool has_tsan() { return __tsan_acquire != nullptr; }

/// Whether `message` refuses a resume only because a sanitizer's heap leaves no room for a trap.
inline bool is_for_sanitizers_heap(std::string_view message) {
  return detail::sanitized() && message.find("cannot reserve") != std::string_view::npos;
}

}  // namespace perdure::test
