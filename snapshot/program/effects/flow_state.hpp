#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include "snapshot/program/effects/origin.hpp"

namespace perdure::detail {

struct FrameSlot {
  std::uint8_t size = 0;
  Origins value;
};

/// What is known at one place in a function.
struct FlowState {
  std::array<Origins, cell_count> cells;
  /// By their offsets from the stack pointer at the entry.
  std::map<std::int32_t, FrameSlot> slots;
  std::int32_t stack = 0;
  /// What has gone to the top of the stack since the last call.
  Origins pushed;
  /// That may be arguments, since it was pushed or the last argument's register has been set.
  bool may_pass_on_stack = false;
  /// The cells that have been set since the last call, and so may hold arguments.
  CellSet fresh = 0;
  /// How many floating-point arguments the next call has, if it is a variadic one.
  std::uint8_t variadic_floats = 0;
  /// The function has set up a frame pointer, as unoptimized code does.
  bool has_frame_pointer = false;
  /// Only the initializer of a static comes here.
  bool is_initializing = false;

  bool add(const FlowState& other) {
    bool is_news = (other.fresh & ~fresh) != 0 || (is_initializing && !other.is_initializing);
    is_initializing = is_initializing && other.is_initializing;
    fresh |= other.fresh;
    is_news |= pushed.add(other.pushed) || (other.may_pass_on_stack && !may_pass_on_stack);
    may_pass_on_stack = may_pass_on_stack || other.may_pass_on_stack;
    for (Cell cell = 0; cell < cell_count; ++cell) is_news |= cells[cell].add(other.cells[cell]);
    for (const auto& [offset, slot] : other.slots) {
      FrameSlot& own = slots[offset];
      own.size = std::max(own.size, slot.size);
      is_news |= own.value.add(slot.value);
    }
    return is_news;
  }
};

}  // namespace perdure::detail
