#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "snapshot/model/values/value.hpp"

namespace perdure::detail {

/// An object of this process on the way from a variable to what it reaches: the variable itself, or
/// a pointer or container that lies in the target of `parent`.
struct Step {
  const Step* parent = nullptr;
  const Type* type = nullptr;
  Address address = 0;
  /// Which variable the way starts from. The walk numbers them.
  std::size_t variable = 0;

  [[nodiscard]] Value value() const { return {type, address, pointer_to(address)}; }
};

/// A variable's name, or one for all the hidden variables of a range-based `for`.
std::string_view name_in_source(std::string_view variable);

/// An expression such as `rows[3].name` for the innermost part at `address` of what `last` is or
/// leads to. `variable` names the first step. The middle of a long way is left out.
std::string path_to(Memory& memory, std::string_view variable, const Step& last, Address address);

}  // namespace perdure::detail
