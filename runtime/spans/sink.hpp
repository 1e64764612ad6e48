#pragma once

#include <perdure/allocation_span.hpp>

namespace perdure::detail {

/// Calls the installed sink, if there is one.
void deliver_to_sink(const AllocationEvent& event) noexcept;

}  // namespace perdure::detail
