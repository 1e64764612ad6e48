#pragma once

// The processor's registers and calling convention, their DWARF numbers, its relocations, and where
// it keeps thread-local variables. Each processor's header defines the same names. Of the
// enumerators of `Register`, other code names only `none`.

#ifdef __x86_64__
#include "snapshot/arch/x86_64/abi.hpp"
#endif
