#pragma once

#include <optional>

#include "snapshot/model/values/value.hpp"

namespace perdure::detail {

/// The address of the element that an iterator refers to: 0 if it is known to be at its end, and
/// nothing if its layout is not known. An iterator of a sequence does not show that it is at its
/// end.
std::optional<Address> element_address(Memory& memory, Value iterator);

}  // namespace perdure::detail
