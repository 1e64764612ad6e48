#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "snapshot/model/values/description.hpp"
#include "snapshot/program/debug/location.hpp"

namespace perdure::detail::debug {

class DwarfIndex;
class TypeReader;

struct VariablePlan {
  std::string_view name;
  const Type* type = nullptr;
  Location location;
  /// For a vector or a movable lock, where it is once the call has returned.
  Location next_location{};
  bool is_parameter = false;
  bool may_be_uninitialized = false;
};

struct ActivationPlan {
  std::string function;
  std::string_view file;
  std::uint32_t line = 0;
  const Type* signature = nullptr;
  std::vector<VariablePlan> variables;
  /// As in `Activation`.
  std::vector<Local> dropped;

  [[nodiscard]] SourcePlace place() const { return {function, file, line}; }
};

/// What is the same for every frame that waits at one call: its activations, innermost first.
using CallPlan = std::vector<ActivationPlan>;

/// `pc` is the link-time address of the call instruction's last byte, to which loading adds `bias`.
CallPlan read_call_plan(DwarfIndex& dwarf, TypeReader& types, Address pc, Address bias);

/// Whether a qualified name is that of one of perdure's own functions.
bool is_runtime_function(std::string_view name);
/// The same, or of one of the standard library's.
bool is_library_function(std::string_view name);

}  // namespace perdure::detail::debug
