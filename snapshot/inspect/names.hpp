#pragma once

#include <string>
#include <string_view>

namespace perdure::detail::inspect {

/// A name from a file, safe to print, and cut short if it is longer than any that people read.
std::string tidy(std::string_view name);

/// The same for the mangled name of a C++ type.
std::string demangled(const std::string& name);

}  // namespace perdure::detail::inspect
