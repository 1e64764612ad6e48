#pragma once

#include <memory>
#include <vector>

#include "runtime/outside/libraries/library.hpp"

namespace perdure::detail {

using LooseEntries = std::shared_ptr<const std::vector<EntryPoint*>>;

/// The functions that may change their library's state, and that the program can call without
/// passing a stub: it imports or holds their own addresses, alone or in a table. Null if there are
/// none. It searches again only after the process has called a library.
LooseEntries find_loose_entries();

}  // namespace perdure::detail
