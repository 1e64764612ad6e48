#pragma once

#include "schema/trace_types.hpp"

namespace perdure::detail {

/// Run slices, snapshots, resumes and escaped blocks.
Facility coroutine_facility();

Facility task_facility();

Facility allocation_facility();

}  // namespace perdure::detail
