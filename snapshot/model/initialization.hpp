#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// An aligned word of the executable's variables, with two values that it has had.
struct ChangedWord {
  Address address = 0;
  std::uint64_t before = 0;
  std::uint64_t after = 0;

  // The word must overlap `memory`.

  [[nodiscard]] Range part_of(Range memory) const {
    return {std::max(address, memory.begin), std::min(address + sizeof after, memory.end)};
  }
  /// The bits that lie in `memory`.
  [[nodiscard]] std::uint64_t mask_of(Range memory) const {
    const Range part = part_of(memory);
    std::uint64_t mask = 0;
    std::memset(pointer_to(address_of(&mask) + (part.begin - address)), UINT8_MAX, part.size());
    return mask;
  }
  [[nodiscard]] bool differs_in(Range memory) const {
    return ((before ^ after) & mask_of(memory)) != 0;
  }
};

/// An initializer in the executable that runs on first use.
struct Initialization {
  enum class Kind : std::uint8_t { guard, once };

  Kind kind = Kind::guard;
  /// A static's guard variable, or a `pthread_once_t`.
  Address flag = 0;
  /// The return address of the call that acquired the guard, or the function that ran once.
  Address code = 0;
  /// An address in the stack of the coroutine that ran it, or 0 if none did.
  Address stack = 0;
  /// What changed while a coroutine ran it, in address order. Null if that is not known.
  std::shared_ptr<const std::vector<ChangedWord>> changes{};

  /// Whether the flag says so in this process.
  [[nodiscard]] bool is_complete() const {
    constexpr std::uint8_t once_done = 2;
    const std::uint8_t state = __atomic_load_n(pointer_to<std::uint8_t>(flag), __ATOMIC_ACQUIRE);
    return kind == Kind::once ? state == once_done : state != 0;
  }

  /// Those of `changes` that overlap `memory`.
  [[nodiscard]] std::span<const ChangedWord> changes_in(Range memory) const {
    if (!changes) return {};
    const auto from = [&](Address address) {
      return std::ranges::lower_bound(*changes, address, {}, &ChangedWord::address);
    };
    return {from(align_down(memory.begin, sizeof(Address))), from(memory.end)};
  }
};

}  // namespace perdure::detail
