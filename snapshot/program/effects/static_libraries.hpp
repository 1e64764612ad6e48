#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "snapshot/program/effects/origin.hpp"
#include "snapshot/program/elf/symbols.hpp"

namespace perdure::detail {

/// Whether `patterns` has `name`. Each has a space after it, and `*` stands for any text.
bool is_among(std::string_view name, std::string_view patterns);

/// Libraries in the executable whose pools, caches and statistics shape no result. Their code is
/// not read: a table says which of their variables matter, and to which functions.
class StaticLibraries {
 public:
  explicit StaticLibraries(const Symbols& symbols) : symbols_(symbols) {}

  /// What a call of `function` may do with such variables. It is null if the function is of no
  /// known library, or of a release that lacks one of the variables.
  std::optional<std::vector<Effect>> effects_of(std::string_view function);

 private:
  /// `name` is a variable of the table.
  const std::vector<Range>& variables_named(std::string_view name);

  const Symbols& symbols_;
  std::unordered_map<std::string_view, std::vector<Range>> variables_;
};

}  // namespace perdure::detail
