#pragma once

#include <perdure/detail/facility_handle.hpp>

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "schema/trace_types.hpp"

namespace perdure::detail {

/// Numbers the event types from `first_id`. Throws as the constructor of `TraceFacility` does.
Facility describe_facility(std::string_view name, std::initializer_list<EventDeclaration> events,
                           std::uint16_t first_id);

}  // namespace perdure::detail
