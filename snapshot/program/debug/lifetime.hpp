#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "snapshot/program/debug/die.hpp"

namespace perdure::detail::debug {

/// What is not known is empty or zero. Clang gives declarations no column.
struct Position {
  std::string_view file;
  std::uint64_t line = 0;
  std::uint64_t column = 0;
};

Position declaration_position(const Die& variable);
/// Where an inlined function was called.
Position call_position(const Die& inlined);
Position code_position(const Die& unit, Address pc);

/// Judges how far a function has come with a variable when it waits at a call. DWARF puts a
/// variable in scope from the start of its block, so this goes by positions in the source.
class Lifetimes {
 public:
  enum class Stage : std::uint8_t { undeclared, maybe_initializing, alive };

  /// `function` is out of line or inlined, and `call` is the position of `pc` in it.
  Lifetimes(const Die& function, Address pc, Position call)
      : function_(function), pc_(pc), call_(call) {}

  /// `block` declares the variable. `is_innermost` says that no block within it has the call.
  Stage stage_of(Position declared, const Die& block, bool is_innermost);

 private:
  /// Some code of the function, and the position that it came from.
  struct Mark {
    Address address;
    Position position;
  };

  bool has_finished_line(Position declared);
  bool has_finished_on_same_line(Position declared, const Die& block);
  const std::vector<Mark>& marks();
  void mark_inlined_calls(const Die& scope, std::vector<Mark>& marks) const;

  Die function_;
  Address pc_;
  Position call_;
  std::optional<std::vector<Mark>> marks_;
};

}  // namespace perdure::detail::debug
