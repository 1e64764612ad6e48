#pragma once

// Before `main`, each way from the executable into a library is made to pass through a stub of
// runtime/arch: its imports, the results of its `dlsym`, and the libraries' virtual tables. A
// stub's subject is an `EntryPoint`.

#include <string>

#include "runtime/outside/libraries/library.hpp"

namespace perdure::detail {

/// Why some calls pass through no stub, or empty.
std::string why_calls_are_missed();

/// The runtime defines this. A thread that has a listener calls it before it frees a block.
void before_free(Address block) noexcept;

/// The function that the stub at `address` leads to, or else `address`.
Address behind_stub(Address address);

}  // namespace perdure::detail
