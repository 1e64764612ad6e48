#pragma once

#include <span>
#include <string>
#include <string_view>

#include "snapshot/model/address.hpp"

// The executable's symbol tables. Everything here is thread-safe, and lasts for ever.

namespace perdure::detail {

struct Symbol {
  Range memory;
  /// As the linker knows it.
  std::string_view name;
  /// Other files can name it, and each means this one definition.
  bool is_global = false;
};

/// The functions and variables, in address order. A stripped executable has none. Thread-local
/// variables are placed relative to `any_thread`.
std::span<const Symbol> symbols();

/// Where the thread-local variables are, which is just below `any_thread`.
Range thread_variables();

/// Null if no symbol contains `address`.
const Symbol* symbol_at(Address address);

/// The name of the shared library's function whose address goes into the table entry at `slot`.
std::string_view import_at(Address slot);

/// Whether `symbol` may be declared inside a function, as a lambda is, or be a template's instance
/// for something that is. Only such code can name a local static without passing its guard.
bool may_involve_local_name(const Symbol& symbol);

/// As the source spells it, without the suffix that marks a compiler's copy or part.
std::string readable_name(const Symbol& symbol);

/// Whether `function` is a constructor of one of the standard library's classes.
bool is_standard_constructor(Address function);

}  // namespace perdure::detail
