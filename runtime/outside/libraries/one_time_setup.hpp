#pragma once

#include <span>
#include <vector>

#include "runtime/outside/libraries/library_code.hpp"

namespace perdure::detail {

/// An aligned word that has changed.
struct WordChange {
  Address address = 0;
  std::uint64_t before = 0;
  std::uint64_t after = 0;
};

/// Of the changes that calls of `entries` have made to a library's variables, removes those that no
/// later call could miss in another process:
///
/// - a variable that no code reads, such as a counter;
/// - a pointer to a function that has replaced itself with a choice;
/// - a flag and what is set up under it, if that does not depend on a call's arguments, no other
///   code writes those, and all code that reads them tests the flag and would set them up again.
void remove_harmless(LibraryCode& code, const Module& module, std::span<const Address> entries,
                     std::vector<WordChange>& changes);

/// Whether the static behind the compiler's `guard` takes its value from its function's arguments.
bool initializes_from_arguments(LibraryCode& code, Address guard);

}  // namespace perdure::detail
