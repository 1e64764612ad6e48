#pragma once

#include <vector>

#include "snapshot/program/debug/lifetime.hpp"

namespace perdure::detail::debug {

/// The variables that may be in scope at `call` and that an instance of an inlined function does
/// not list, as Clang's do not if they have no location. Only the function's abstract entry has
/// them, and its blocks have no addresses.
std::vector<Die> dropped_variables(const Die& instance, Position call);

}  // namespace perdure::detail::debug
