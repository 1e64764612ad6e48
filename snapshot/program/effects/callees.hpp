#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "snapshot/program/effects/static_libraries.hpp"
#include "snapshot/program/elf/symbols.hpp"

namespace perdure::detail {

/// What the runtime says of itself.
struct RuntimeCode {
  /// Its machine code, which looks after its own variables.
  std::vector<Range> ranges;
  /// What `perdure::outside` calls first.
  Address go_outside = 0;
  Address mark_step = 0;
};

/// How a call is taken.
struct Callee {
  enum class Kind : std::uint8_t {
    followed,  ///< The code at `entry` tells.
    inert,     ///< It does nothing that matters with its arguments.
    dead_end,  ///< It never returns.
    begins_initializer,
    ends_initializer,
    goes_outside,
    /// It is told of the function of a step.
    marks_step,
    reader,     ///< It only reads what its arguments lead to.
    finder,     ///< The same, and it returns a pointer into the first.
    filler,     ///< The same, but it writes where the first points.
    printer,    ///< It may do anything with the first, and only reads the others.
    inspector,  ///< It only reads the first, and may do anything with the others.
    unknown,
  };

  Kind kind = Kind::unknown;
  Address entry = 0;
  /// The most general registers that its arguments take.
  std::uint8_t arguments = 6;
  /// How many vector registers they take, if that is known.
  std::optional<std::uint8_t> floats{};
  /// The caller says how many.
  bool is_variadic = false;
  /// What it does with the variables of its library, if its code is not followed.
  std::vector<Effect> on_variables{};
};

/// Knows the functions whose code need not be read, or cannot be. Not thread-safe.
class Callees {
 public:
  Callees(const Module& executable, const Symbols& symbols, RuntimeCode runtime);

  const Callee& at(Address target);
  /// For a call through an entry of the global offset table.
  Callee through(Address slot);

 private:
  Callee classify(Address target);

  const Module& executable_;
  const Symbols& symbols_;
  RuntimeCode runtime_;
  StaticLibraries libraries_;
  std::unordered_map<Address, Callee> known_;
};

}  // namespace perdure::detail
