#pragma once

#include <string_view>

#include "snapshot/inspect/go/state.hpp"
#include "snapshot/inspect/shown.hpp"

namespace perdure::detail::inspect {

/// The root's value, with references followed, or the part of it that `path` leads to. A path
/// starts with a field or subscript of the root. Throws `Errc::invalid_argument` for a bad one.
Shown show_go_value(const GoState& state, std::string_view path, const ValueLimits& limits);

}  // namespace perdure::detail::inspect
