#pragma once

// Before `main`, each way from the executable into a library is made to pass through a stub of
// runtime/arch: its imports, the results of its `dlsym`, and the libraries' virtual tables. A
// stub's subject is an `EntryPoint`.

#include <string>

#include "runtime/outside/libraries/library.hpp"

namespace perdure::detail {

/// Why some calls pass through no stub, or empty.
std::string why_calls_are_missed();

/// Gives the libraries that belong to the process their own way to the C library back.
void unhook_process_libraries();

/// The function that the stub at `address` leads to, or else `address`.
Address behind_stub(Address address);

}  // namespace perdure::detail
