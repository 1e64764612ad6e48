#pragma once

#include <cstring>

namespace perdure::detail {

/// The value whose bytes are at `bytes`, at any alignment.
template <class T>
T load_unaligned(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace perdure::detail
