#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "runtime/outside/libraries/library.hpp"
#include "snapshot/arch/instruction.hpp"
#include "snapshot/program/elf/symbols.hpp"

namespace perdure::detail {

/// Bit n is set if the function at `entry` may use the whole of its argument n, as a pointer.
unsigned arguments_read_by(Address entry);

/// How a shared library's machine code uses the library's variables. Making one decodes all of that
/// code. A function is known by its first address. Not thread-safe.
class LibraryCode {
 public:
  struct Access {
    Address instruction = 0;
    Address function = 0;
    /// With a size of 0, any byte of the object that starts there.
    Address variable = 0;
    std::uint8_t size = 0;
    /// The value leaves the variable.
    bool reads = false;
    bool writes = false;
    /// It changes the value in place, as an addition to memory does.
    bool updates = false;
    /// It is of what the variable points to.
    bool is_indirect = false;
  };

  struct Call {
    Address instruction = 0;
    Address function = 0;
    /// The function that it calls or jumps to, or else the slot that has its address. With neither,
    /// it may go anywhere.
    Address target = 0;
    Address slot = 0;
  };

  explicit LibraryCode(const Library& library);

  /// Those that may touch this byte. In a stripped library, an access to a whole object is taken to
  /// reach as far as the next object.
  std::vector<Access> accesses_of(Address byte);
  /// Whether a call of `entry` may write the library's variables, or memory that they lead to.
  /// Unless it `has_run`, the loader may not yet have said where its calls lead.
  bool may_write(Address entry, bool has_run);

  [[nodiscard]] std::span<const Call> calls_in(Address function) const;
  [[nodiscard]] std::vector<Call> calls_of(Address function) const;
  /// The function of this library that `call` leads to, or 0.
  [[nodiscard]] Address callee(const Call& call) const;
  [[nodiscard]] bool has_function(Address address) const { return functions_.contains(address); }
  [[nodiscard]] Range code_of(Address function) const { return functions_.at(function).code; }
  /// The instructions of `function` that run only after this decision.
  [[nodiscard]] std::set<Address> only_after(Address function, Decision decision) const;

 private:
  struct Summary {
    Range code;
    std::vector<Call> calls;
    bool mentions_variables = false;
    std::optional<std::vector<Access>> accesses;
  };

  void summarize(Range code);
  const std::vector<Access>& accesses_in(Address function);

  const Module& module_;
  Range loader_slots_;
  std::optional<Symbols> symbols_;
  std::map<Address, Summary> functions_;
  /// The functions that name each address among the variables.
  std::multimap<Address, Address> mentions_;
  /// The addresses that code computes. Each is taken to start an object.
  std::set<Address> objects_;
};

}  // namespace perdure::detail
