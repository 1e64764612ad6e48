#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "snapshot/program/effects/value_flow.hpp"
#include "snapshot/program/effects/variable_map.hpp"

namespace perdure::detail {

/// Some bytes of a variable, and what code may do at each depth from them. Bit 0 of a mask is for
/// the bytes themselves, bit 1 for what they point to, and so on to `Origin::max_depth`.
struct Touch {
  Range bytes;
  /// What is only added to, or read only inside `perdure::outside`, is not read.
  std::uint8_t reads = 0;
  std::uint8_t writes = 0;
  /// Where a pointer was lost from sight. It includes `writes`.
  std::uint8_t may_write = 0;
  /// It may hold a function that is called.
  bool is_called = false;
  /// The same, and not only inside `perdure::outside`.
  bool is_called_by_body = false;
};

/// Added to a root that is used only inside `perdure::outside`. No address has this bit.
constexpr Address outside_mark = Address{1} << 63;

/// By the address where each variable begins.
using Touches = std::map<Address, std::vector<Touch>>;

/// Works out from the machine code what a body may do with the executable's variables. It errs
/// toward too much. Not thread-safe.
class VariableEffects {
 public:
  /// `returns_nothing` tells whether a function is known to have no result.
  VariableEffects(const Module& executable, const Symbols& symbols, RuntimeCode runtime,
                  std::function<bool(Address)> returns_nothing);

  [[nodiscard]] const VariableMap& map() const { return map_; }

  /// For the code that `roots` lead to. They are the addresses of functions, constants and
  /// variables. A function whose address is taken counts as called, unless it is among `steps`.
  Touches from(std::span<const Address> roots, const std::set<Address>& steps);

 private:
  void add(const Effect& effect, Touches& touches) const;
  void add_results(Address function, bool is_outside, Touches& touches);

  const Module& executable_;
  VariableMap map_;
  Callees callees_;
  Summaries summaries_;
  std::function<bool(Address)> returns_nothing_;
};

}  // namespace perdure::detail
