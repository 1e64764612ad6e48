#pragma once

// The variables of libraries that the executable reaches through its global offset table.

#include <span>
#include <string>
#include <vector>

#include "runtime/outside/libraries/library.hpp"

namespace perdure::detail {

/// Moves the small ones into a pinned executable, so that they have one address in every process:
/// Abseil, for one, seeds its hashes with such an address. The linker does the same for code that
/// GCC compiles without `-fPIC`. No code of any library may have run yet.
void pin_imported_variables(const Module& executable, std::span<Library* const> libraries);

struct ImportedVariable {
  Range memory;
  Library* library = nullptr;
  /// As the linker knows it.
  std::string name;
};

/// Those that the executable's own code stores to, with no call into the library.
std::vector<ImportedVariable> find_assigned_imports(Libraries& libraries);

/// Where the executable has variables that `library` defines.
std::vector<Range> find_moved_variables(const Module& executable, const Library& library);

}  // namespace perdure::detail
