#pragma once

#include <span>
#include <string>
#include <string_view>

#include "snapshot/address.hpp"

// The executable's symbol tables. Everything here is thread-safe, and lasts for ever.

namespace perdure::detail {

struct Symbol {
  Range memory;
  /// As the linker knows it.
  std::string_view name;
};

/// The functions and variables, in address order. A stripped executable has none.
std::span<const Symbol> symbols();

/// Null if no symbol contains `address`.
const Symbol* symbol_at(Address address);

/// The name of the shared library's function whose address goes into the table entry at `slot`.
std::string_view import_at(Address slot);

/// As the source spells it, without the suffix that marks a compiler's copy or part.
std::string readable_name(const Symbol& symbol);

}  // namespace perdure::detail
