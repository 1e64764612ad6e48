#pragma once

// The processor's instruction sets, streaming stores and vector locator. Each processor's headers
// define the same names. Of the enumerators of `InstructionSet`, other code names only `baseline`.

#include "gpu/cpu/arch/x86_64/instruction_set.hpp"
#include "gpu/cpu/arch/x86_64/locator.hpp"
