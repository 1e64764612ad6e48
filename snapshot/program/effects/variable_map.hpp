#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "snapshot/program/elf/symbols.hpp"

namespace perdure::detail {

/// Where the executable's variables begin and end. A stripped one does not say, so there each is
/// taken to run from one address that code computes to the next. Immutable.
class VariableMap {
 public:
  VariableMap(const Module& executable, const Symbols& symbols);

  [[nodiscard]] bool is_stripped() const { return symbols_.all().empty(); }
  /// The variable that has `address`, or an empty range.
  [[nodiscard]] Range at(Address address) const;
  /// Those that code may mean by `address`. A loop may start just before an array, or at its end.
  [[nodiscard]] std::vector<Range> meant_by(Address address) const;
  /// As the source spells it, or empty.
  [[nodiscard]] std::string name_at(Address address) const;

  /// Whether a function begins at `address`.
  [[nodiscard]] bool is_function(Address address) const;
  /// The mangled name of the class whose objects begin with the word `vtable`, or empty.
  [[nodiscard]] std::string_view class_of(Address vtable) const;
  /// Adds the functions, variables and constants that the constant at `address`, such as a virtual
  /// table, points to. A function stands for itself.
  void add_targets(Address address, std::vector<Address>& targets) const;

 private:
  [[nodiscard]] bool is_constant(Range range) const;
  /// Whether it is among the variables, or the constants that hold addresses.
  [[nodiscard]] bool is_relocated(Address address) const;

  const Module& executable_;
  const Symbols& symbols_;
  /// Only for a stripped executable.
  std::vector<Address> starts_;
};

/// As the source spells it, and as `process_variable_named` takes it.
std::string variable_name(const Symbol& symbol);

/// Whether the class of this mangled name only writes a log, or changes only its caches.
bool is_harmless_class(std::string_view name);

}  // namespace perdure::detail
