#pragma once

#include <memory>
#include <vector>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

struct CarriedStatic;

/// The executable's function-local statics and `call_once`s that have completed.
std::shared_ptr<const std::vector<Initialization>> completed_initializations();

/// Does what an initializer did in an earlier process, as if the coroutine whose stack has the
/// address `stack` had run it here. Does nothing if it has run here, or its variables are in use.
void adopt_initialization(const CarriedStatic& carried, Address stack);

}  // namespace perdure::detail
