#pragma once

// The variables that are the process's own: by the program's word, or because they are the
// runtime's or a library's bookkeeping.

#include <string_view>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// The parts of `bytes` that are not the process's own. `name` is that of their variable.
std::vector<Range> without_exempt(Range bytes, std::string_view name);

/// Whether the program has declared the object at `address`, which a variable points to.
bool is_declared_object(Address address);

}  // namespace perdure::detail
