#pragma once

#include <span>

#include "snapshot/inspect/path.hpp"
#include "snapshot/inspect/variables.hpp"

namespace perdure::detail::inspect {

/// What `steps` lead to from `variable`. Throws `Errc::invalid_argument` if they lead nowhere.
Variable follow(SnapshotView& view, Variable variable, std::span<const PathStep> steps);

}  // namespace perdure::detail::inspect
