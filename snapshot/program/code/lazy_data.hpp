#pragma once

#include <span>
#include <vector>

#include "snapshot/program/code/flow.hpp"

namespace perdure::detail {

/// A variable that is ready only after an initializer has run.
struct LazyObject {
  Range memory;
  Initialization initialization;
  /// The initializer's code refers to it, which does not prove that it changes it.
  bool is_inferred = false;
  /// It or its flag is perdure's, the standard library's or Protobuf's.
  bool is_of_library = false;
};

/// Whether `function` is one of the allocation, exception or initialization functions that any code
/// calls. They look after their own state.
bool is_language_support(Address function);

/// Which variables each of the executable's initializers sets up, by their names or else by its
/// code.
class Initializers {
 public:
  explicit Initializers(MachineCode& code);

  /// The parts of a function-local static. Optimization may have split it, or removed it.
  [[nodiscard]] std::vector<Range> guarded_by(const Symbol& guard) const;
  /// The bytes that it changes, with an empty range where it takes an address. Needs the code's
  /// lock.
  const std::vector<Range>& mentions_of(const Initialization& initialization);

 private:
  [[nodiscard]] const Symbol* nearest_guard(std::string_view stem, const Symbol& data) const;

  MachineCode& code_;
  /// By the part of the mangled name that a static shares with its guard.
  std::multimap<std::string_view, const Symbol*> guards_;
  std::multimap<std::string_view, const Symbol*> data_;
  std::map<Address, std::vector<Range>> mentions_;
};

/// The variables that this process has initialized on first use, and the `thread_local`s whose
/// symbols tie them to a guard.
class LazyData {
 public:
  LazyData(MachineCode& code, Initializers& initializers,
           std::span<const Initialization> completed);

  /// Null if `address` is in none.
  [[nodiscard]] const LazyObject* object_at(Address address) const;
  /// The same for a pointer, which may be one past the end, unless another variable starts there.
  [[nodiscard]] const LazyObject* target_of(Address pointer) const;
  [[nodiscard]] bool is_flag(Address address) const { return flags_.contains(address); }
  [[nodiscard]] bool is_once(Address flag) const;
  /// Whether a coroutine's initializer has set up a variable that any function can name.
  [[nodiscard]] bool has_global_of_coroutine() const { return has_global_of_coroutine_; }
  /// The guard of a file's `thread_local`s if `function` is what initializes them, or else 0.
  [[nodiscard]] Address guard_of_initializer(Address function) const;

 private:
  void add(const LazyObject& object);
  /// Adds what changed while it ran. With `mentions`, only what those name.
  void add_changed(const Initialization& initialization, const std::vector<Range>* mentions);
  void add_file_thread_locals(MachineCode& code);
  void add_inferred(const Initialization& initialization, const std::vector<Range>& mentions);

  const Module& executable_;
  const Symbols& symbols_;
  std::map<Address, Initialization::Kind> flags_;
  std::map<Address, Address> guards_by_initializer_;
  /// By the address where each ends. No two overlap.
  std::map<Address, LazyObject> objects_;
  bool has_global_of_coroutine_ = false;
};

}  // namespace perdure::detail
