#pragma once

#include "snapshot/program/debug/type_reader.hpp"

namespace perdure::detail::debug {

/// Recognizes the classes of libstdc++ and perdure that have a form or role of their own. `type`
/// has its name and size. Returns false if it still needs its members, as any other class does.
bool fill_library_type(Type& type, const Die& die, TypeReader& reader);

}  // namespace perdure::detail::debug
