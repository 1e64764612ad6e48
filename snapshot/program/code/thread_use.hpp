#pragma once

#include <vector>

#include "snapshot/program/code/symbols.hpp"

namespace perdure::detail {

/// The executable's `thread_local`s that a function's own instructions may reach after the call
/// that returns to `return_address`. Thread-safe, and the result lasts for ever.
const std::vector<const Symbol*>& thread_variables_used_after(Address return_address);

}  // namespace perdure::detail
