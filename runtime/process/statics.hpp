#pragma once

#include <memory>
#include <vector>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// The executable's function-local statics and `call_once`s that have completed.
std::shared_ptr<const std::vector<Initialization>> completed_initializations();

}  // namespace perdure::detail
