#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "snapshot/program/code/lazy_data.hpp"

namespace perdure::detail {

/// Finds the lazily initialized variables that code reaches without first passing their guard or
/// `call_once`, which would initialize them in any process. Thread-safe.
class LazyUses {
 public:
  using Objects = std::set<const LazyObject*>;

  /// Needs the code's lock.
  LazyUses(MachineCode& code, Initializers& initializers, std::span<const Initialization> completed)
      : code_(code), initializers_(initializers), data_(code, initializers, completed) {}

  [[nodiscard]] const LazyData& data() const { return data_; }

  /// Those that a frame may reach before it returns: by its code, by an address in one of its
  /// registers, or in the functions that it calls or takes the address of. The search goes a few
  /// calls deep, or to any depth once a coroutine has initialized a global.
  const Objects& after_call(const Registers& registers);

  /// The local statics that a call through `pointer` may reach, if it points to a function or to a
  /// constant table of them, such as a class's virtual functions.
  Objects behind(Address pointer);

  /// As `find_whole_effect`.
  const std::optional<std::vector<Range>>& whole_effect_of(const Initialization& initialization);

 private:
  class Analysis;

  struct Summary {
    Objects unguarded;
    /// The flags that every path to a return passes, and the once flags that any does.
    std::set<Address> passed;
  };
  /// A function, and how many levels of calls are searched below it.
  using Search = std::pair<Address, int>;

  const Summary& summary_of(Address function, int depth);
  Objects behind(Address pointer, int depth);

  [[nodiscard]] const Symbol* followed_symbol_at(Address pointer) const;
  [[nodiscard]] bool counts_as_level(Address callee) const;

  MachineCode& code_;
  Initializers& initializers_;
  LazyData data_;
  const Summary nothing_yet_{};
  std::map<Search, Summary> functions_;
  /// The keys of `functions_`, in the order that their searches ended.
  std::vector<Search> finished_;
  std::size_t forgotten_count_ = 0;
  /// The searches under way, and whether a recursive call has met each.
  std::map<Search, bool> running_;
  /// By the return address, and the registers that point to variables.
  std::map<std::pair<Address, decltype(Registers::saved)>, Objects> frames_;
  /// By the flag.
  std::map<Address, std::optional<std::vector<Range>>> effects_;
};

}  // namespace perdure::detail
