#pragma once

#include <string>
#include <vector>

#include "snapshot/inspect/go/state.hpp"
#include "snapshot/inspect/shown.hpp"

namespace perdure::detail::inspect {

/// One line for `value` and for each value inline in it, in the order of their encoding.
std::vector<std::string> scan(const GoValue& value);

/// "@6+8", "static+56" or "nil".
std::string to_text(GoRef ref);

/// Two digits for each byte.
std::string to_hex(Bytes bytes);

/// A boolean or a number.
Shown show_go_scalar(const GoValue& value);

}  // namespace perdure::detail::inspect
