#pragma once

#include <boost/container/small_vector.hpp>

#include <compare>
#include <cstdint>
#include <vector>

#include "snapshot/arch/operation.hpp"

namespace perdure::detail {

/// Where a value may have come from: `depth` loads away from the address `root + offset`.
struct Origin {
  /// It stands for any greater depth too.
  static constexpr std::uint8_t max_depth = 3;

  /// The address of a variable or a function, or a cell, for what that held at the function's
  /// entry. So the stack pointer's cell is the root of the frame.
  Address root = 0;
  std::uint8_t depth = 0;
  /// The value follows from the origin, but is no address. With a depth of 0 and a `thread_local`
  /// for its root, it is that variable's distance from the thread pointer.
  bool is_number = false;
  /// Otherwise the address is anywhere in its object.
  bool is_exact = true;
  /// The bytes of the first load.
  std::uint8_t size = 0;
  std::int32_t offset = 0;

  [[nodiscard]] bool is_variable() const { return root >= cell_count; }
  [[nodiscard]] bool is_in_frame() const { return root == stack_cell && depth == 0; }
  [[nodiscard]] Address address() const {
    return root + static_cast<Address>(std::int64_t{offset});
  }

  friend auto operator<=>(const Origin&, const Origin&) = default;
};

/// All that one value may have come from, in order.
class Origins {
 public:
  Origins() = default;
  explicit Origins(const Origin& origin) : all_{origin} {}

  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] std::size_t size() const { return all_.size(); }

  /// Each returns whether that was news. Two addresses in one object become one inexact address.
  bool add(const Origin& origin);
  bool add(const Origins& others);

  [[nodiscard]] Origins moved_by(std::int64_t distance) const;
  /// After an unknown distance was added.
  [[nodiscard]] Origins blurred() const;
  [[nodiscard]] Origins as_number() const;

 private:
  /// Most values have one origin or none, and are copied at every instruction.
  boost::container::small_vector<Origin, 2> all_;
};

/// Something that code may do with a value.
struct Effect {
  enum class Kind : std::uint8_t {
    use,     ///< It can affect a result.
    write,   ///< `size` bytes are written where it points.
    escape,  ///< It is lost from sight, so whatever it leads to may be read or written.
    call,
    step,  ///< It is the function of a step.
  };

  Origin value;
  Kind kind = Kind::use;
  std::uint8_t size = 0;
  /// The value was only in an argument's register at a call of unknown code.
  bool is_guess = false;
  /// It happens inside `perdure::outside`.
  bool is_outside = false;

  friend auto operator<=>(const Effect&, const Effect&) = default;
};

/// What a function may do, as far as its callers and the variables are concerned.
struct Summary {
  /// What it and its callees do with its arguments.
  std::vector<Effect> on_arguments;
  /// What it does with the variables that it names, or that its callees return.
  std::vector<Effect> on_variables;
  std::vector<Address> callees;
  /// Those that it calls to initialize a static. Only what they mention matters.
  std::vector<Address> initializers;
  /// The addresses of functions and constants that it takes, except to give them to steps.
  std::vector<Address> mentions;
  /// In the order of `Convention::results`.
  std::array<Origins, 4> results;
  CellSet overwritten = 0;
  bool returns = false;
  bool goes_outside = false;
};

}  // namespace perdure::detail
