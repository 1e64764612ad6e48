#pragma once

// The linker gives the wrappers of runtime/process only the executable's calls of the C library.
// These give them a shared library's too.

#include "runtime/outside/libraries/library.hpp"

namespace perdure::detail {

void hook_wrappers(Library& library);

/// For a library whose descriptors and settings are the process's.
void unhook_wrappers(Library& library);

}  // namespace perdure::detail
