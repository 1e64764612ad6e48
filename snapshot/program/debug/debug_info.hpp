#pragma once

#include <cstdint>

#include "snapshot/model/values/description.hpp"
#include "snapshot/program/debug/call_plan.hpp"

// What the executable's debug info says about addresses in this process. Each answer is read once
// and lasts for ever. Any thread may ask, on the process heap.

namespace perdure::detail::debug {

bool has_debug_info();

/// Empty outside the executable, and where it has neither debug info nor a symbol.
const CallPlan& call_plan(Address return_address);

/// As in `Memory`.
const Type* class_of(Address vtable);
const Code* code_at(Address address);

/// What the first parameter of the function at `address` points to. Null if that is not known.
const Type* type_of_pointee(Address function);

/// The definition, from any unit, of a class that its user's unit only declares. Null if none.
const Type* definition_of(const Type& declared);

/// The type of the `thread_local` at `offset` in the executable's block of them, if the unit of the
/// call that returns to `return_address` defines it. Otherwise null.
const Type* type_of_thread_variable(std::uint64_t offset, Address return_address);

/// How many answers were not known yet.
std::uint64_t read_count();

}  // namespace perdure::detail::debug
