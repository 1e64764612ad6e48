#pragma once

#include "snapshot/inspect/shown.hpp"
#include "snapshot/inspect/variables.hpp"

namespace perdure::detail::inspect {

Shown show_variable(SnapshotView& view, const Variable& variable, const ValueLimits& limits);

}  // namespace perdure::detail::inspect
