#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "snapshot/program/code/flow.hpp"

namespace perdure::detail {

/// Whether `symbol` belongs to perdure, the standard library or Protobuf. These set up their own
/// state wherever they need it, and the program has no say in how.
bool is_of_runtime_library(const Symbol& symbol);
/// The same, but for the standard library, whose templates may call the program's functions.
bool is_of_perdure_or_protobuf(const Symbol& symbol);

/// Whether libstdc++ has a variable of this name in an unnamed namespace, such as a facet of the
/// classic locale.
bool is_private_to_standard_library(std::string_view name);

/// The variables, besides its flag, that changed while `initialization` ran in a coroutine.
std::vector<const Symbol*> variables_changed_by(const Symbols& symbols,
                                                const Initialization& initialization);

/// The instructions from the call that acquired a guard to the one that releases it, without both.
std::vector<const Instruction*> instructions_under_guard(MachineCode& code, Address return_address);

/// The variables that an initializer set, if its machine code shows that it did nothing else and
/// read nothing else of the process. `guarded` are those that its guard's name ties to it.
std::optional<std::vector<Range>> find_whole_effect(MachineCode& code,
                                                    const Initialization& initialization,
                                                    std::span<const Range> guarded);

}  // namespace perdure::detail
