#pragma once

#include "snapshot/model/values/description.hpp"
#include "snapshot/program/debug/type_reader.hpp"

// The types behind the addresses that objects carry: of vtables, and of managers of erased values.

namespace perdure::detail::debug {

/// The class of the complete objects that start with `vtable`, or none. Any address is safe.
Die find_class_of_vtable(const Module& module, DwarfIndex& dwarf, Address vtable);

/// What `function` manages, if it is the manager of a `std::function` or `std::any`.
void find_managed_type(DwarfIndex& dwarf, TypeReader& types, const Die& function, Code& code);

}  // namespace perdure::detail::debug
