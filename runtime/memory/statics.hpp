#pragma once

#include <vector>

#include "snapshot/address.hpp"

namespace perdure::detail {

/// The guard variables of the executable's function-local statics that have been initialized.
std::vector<Address> completed_guards();

/// The executable's `pthread_once_t`s and `std::once_flag`s whose functions have run.
std::vector<Address> completed_onces();

}  // namespace perdure::detail
