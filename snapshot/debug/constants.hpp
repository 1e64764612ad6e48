#pragma once

#include <algorithm>
#include <string_view>

#include "snapshot/code/module.hpp"
#include "snapshot/executable.hpp"

namespace perdure::detail::debug {

/// The executable's bytes from `address` to the end of their segment, if they never change once it
/// is loaded. Otherwise empty.
inline std::string_view constants_from(Address address) {
  const Range variables = own_module().variables;
  for (const Executable::Segment& segment : this_executable().segments) {
    if (!segment.range.contains(address)) continue;
    // Vtables are in the part of the writable segment that the loader protects after relocation.
    const Address end =
        segment.writable ? std::min(segment.range.end, variables.begin) : segment.range.end;
    if (address < end) return {pointer_to<char>(address), end - address};
  }
  return {};
}

/// The constant text at `address` with its terminator, or as much of it as fits in `max_bytes`.
inline std::string_view constant_string(Address address, std::size_t max_bytes) {
  const std::string_view text = constants_from(address).substr(0, max_bytes);
  const std::size_t terminator = text.find('\0');
  return terminator == std::string_view::npos ? text : text.substr(0, terminator + 1);
}

}  // namespace perdure::detail::debug
