#pragma once

#include <span>
#include <vector>

#include "snapshot/code/flow.hpp"

namespace perdure::detail {

/// An initializer in the executable that runs on first use, and has run in this process.
struct Initialization {
  enum class Kind : std::uint8_t { guard, once };

  Kind kind = Kind::guard;
  /// A static's guard variable, or a `pthread_once_t`.
  Address flag = 0;
  /// The return address of the call that acquired the guard, or the function that ran once.
  Address code = 0;
};

/// A variable that is ready only after an initializer has run.
struct LazyObject {
  Range memory;
  Initialization initialization;
  /// The initializer's code refers to it, which does not prove that it changes it.
  bool is_inferred = false;
};

/// Whether `function` is one of the allocation, exception or guard functions that any code calls.
/// They look after their own state.
bool is_language_support(Address function);

/// The variables that this process has initialized on first use.
class LazyData {
 public:
  LazyData(MachineCode& code, std::span<const Initialization> completed);

  /// Null if `address` is in none.
  [[nodiscard]] const LazyObject* object_at(Address address) const;
  [[nodiscard]] bool is_flag(Address address) const;

 private:
  void add(const LazyObject& object);
  void add_inferred(const Initialization& initialization, const std::vector<Address>& mentions);

  std::vector<Address> flags_;
  /// By the address where each ends. No two overlap.
  std::map<Address, LazyObject> objects_;
};

}  // namespace perdure::detail
