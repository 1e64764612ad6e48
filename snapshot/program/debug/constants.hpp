#pragma once

#include <algorithm>
#include <string_view>

#include "snapshot/model/sanitizers.hpp"
#include "snapshot/program/code/module.hpp"
#include "snapshot/program/executable.hpp"

namespace perdure::detail::debug {

/// Up to `max_bytes` of the executable from `address` on, if they never change once it is loaded.
/// Otherwise empty. They stop at the end of their segment, or at a red zone.
inline std::string_view constants_from(Address address, std::size_t max_bytes) {
  const Range variables = own_module().variables;
  for (const Executable::Segment& segment : this_executable().segments) {
    if (!segment.range.contains(address)) continue;
    // Vtables are in the part of the writable segment that the loader protects after relocation.
    const Address end =
        segment.writable ? std::min(segment.range.end, variables.begin) : segment.range.end;
    if (address >= end) continue;
    return {pointer_to<char>(address),
            unpoisoned_part({address, std::min(end, address + max_bytes)}).size()};
  }
  return {};
}

/// The constant text at `address` with its terminator, or as much of it as fits in `max_bytes`.
inline std::string_view constant_string(Address address, std::size_t max_bytes) {
  const std::string_view text = constants_from(address, max_bytes);
  const std::size_t terminator = text.find('\0');
  return terminator == std::string_view::npos ? text : text.substr(0, terminator + 1);
}

}  // namespace perdure::detail::debug
