#pragma once

// The linker sends a pinned executable's calls of each function f to __wrap_f, and __real_f to the
// C library. Only a pinned program links the files that define them.
//
// CMakeLists.txt takes the list of names from those files, so each wrapper is on a line that begins
// with a macro called PERDURE_WRAP..., whose first argument is the name.

#include "runtime/process/allocate.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists.

/// Is followed by the wrapper's body. It is weak, so that a program may wrap the name itself.
#define PERDURE_WRAP(name, result, parameters) \
  extern "C" result __real_##name parameters;  \
  extern "C" [[gnu::weak]] result __wrap_##name parameters

// NOLINTEND(bugprone-macro-parentheses)
