#pragma once

// The words of refusals over settings.

#include <string>
#include <string_view>

#include "runtime/outside/c_library/settings.hpp"

namespace perdure::detail {

/// Such as "the environment variable `TZ`".
std::string name_of(const Setting& setting);
/// What a function has done that changed it, such as "has changed the working directory, ...".
std::string finding_for(const Setting& setting);
std::string_view remedy_for(const Setting& setting);

}  // namespace perdure::detail
