#pragma once

#include <cstdint>
#include <vector>

#include "snapshot/model/values/value.hpp"

namespace perdure::detail::debug {

class Die;

/// Where a variable is while its function waits at one call. It no longer needs the debug info.
class Location {
 public:
  /// Optimized out.
  Location() = default;
  /// The variable's place or constant at the link-time address `pc`, in the out-of-line `function`.
  /// `bias` is what loading adds to link-time addresses.
  Location(const Die& variable, const Die& function, Address pc, Address bias);

  /// It is a static or thread-local variable, and no part of the frame.
  [[nodiscard]] bool is_static() const { return is_static_; }
  /// The compiler gives it one place for its whole scope, whether or not it has a value yet.
  [[nodiscard]] bool is_fixed() const { return is_fixed_; }

  /// Sets the place of `local`, which has its type.
  void locate(Local& local, const Frame& frame, Memory& memory) const;

  struct Operation {
    std::uint8_t code;
    std::uint64_t first;
    std::uint64_t second;
  };
  using Expression = std::vector<Operation>;

  struct Piece {
    Expression expression;
    /// The value itself, if there is no expression.
    std::vector<std::byte> constant;
    /// Zero for the whole variable.
    std::uint64_t size = 0;
  };

 private:
  std::vector<Piece> pieces_;
  Expression frame_base_;
  bool is_static_ = false;
  bool is_fixed_ = false;
};

}  // namespace perdure::detail::debug
