#pragma once

#include "schema/base/bytes.hpp"
#include "snapshot/inspect/shown.hpp"
#include "snapshot/model/values/value.hpp"

namespace perdure::detail::inspect {

/// Whether arrays of `type` are text. `unsigned char` and `signed char` are numbers.
bool is_text_unit(const Type& type);

/// A boolean, character, enumerator or integer of at most 64 bits.
Shown show_integer(const Type& type, std::uint64_t bits);

/// Any of those, a wider integer, or a floating or complex number.
Shown show_number(Value value);

/// The first `most` units of a text.
Shown show_text(const Type& unit, Bytes text, std::uint64_t most);

/// The first `most` of some bytes that nothing explains.
Shown show_bytes(Bytes bytes, std::uint64_t most);

}  // namespace perdure::detail::inspect
