#pragma once

#include <perdure/compact_event.hpp>

#include <cstdint>

namespace perdure::detail {

template <class Unsigned>
PERDURE_HD constexpr Unsigned saturating_add(Unsigned sum, std::uint64_t more) {
  constexpr Unsigned most = ~Unsigned{0};
  return more > most - sum ? most : static_cast<Unsigned>(sum + more);
}

}  // namespace perdure::detail
