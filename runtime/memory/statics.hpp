#pragma once

#include <vector>

#include "snapshot/image.hpp"

namespace perdure::detail {

/// The executable's function-local statics and `call_once`s that have completed.
std::vector<Initialization> completed_initializations();

}  // namespace perdure::detail
