#pragma once

// Modules' calls of `malloc` and its relatives pass through hooks, which keep the `block_marks`.

#include "snapshot/program/elf/module.hpp"

namespace perdure::detail {

/// This comes first, while there is one thread.
void hook_allocator_of_executable(const Module& executable);
void hook_allocator_of_library(const Module& library);

/// The runtime defines this. A thread that has a listener calls it before it frees a block.
void before_free(Address block) noexcept;

}  // namespace perdure::detail
