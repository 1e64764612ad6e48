#pragma once

#include <set>

#include "runtime/outside/libraries/library_code.hpp"

namespace perdure::detail {

/// Whether the instructions `part` of `function`, or what they call, may store something that
/// depends on the function's arguments, or decide by them.
bool depends_on_arguments(const LibraryCode& code, Address function, const std::set<Address>& part);

}  // namespace perdure::detail
