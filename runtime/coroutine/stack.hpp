#pragma once

#include <cstdint>

#include "runtime/memory/area.hpp"

namespace perdure::detail {

/// A coroutine's stack mapping, whose lowest pages fault. It keeps the sanitizers informed.
class Stack {
 public:
  static constexpr std::uint64_t guard_bytes = 64 * 1024;

  /// Throws `Errc::limit_exceeded` if the guard cannot be set.
  explicit Stack(Mapping mapping);
  Stack(Stack&& other) noexcept;
  Stack& operator=(Stack&&) = delete;
  ~Stack();

  [[nodiscard]] Range range() const { return mapping_.range(); }
  [[nodiscard]] Range guard() const { return {range().begin, range().begin + guard_bytes}; }
  [[nodiscard]] Range usable() const { return {guard().end, range().end}; }

  /// Tells TSan of frames that were entered in another process, and will return in this one.
  void announce_frames(std::size_t count) const;

  /// Tells the sanitizers, for as long as it exists, that the thread runs on this stack.
  class Entered {
   public:
    [[gnu::always_inline]] explicit Entered(const Stack& stack) {
      if (!sanitized()) [[likely]] {
        return;
      }
      caller_stack_ = tell_asan(stack.range());
      if (stack.tsan_fiber_ != nullptr) {
        caller_fiber_ = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(stack.tsan_fiber_, 0);
      }
    }

    [[gnu::always_inline]] ~Entered() {
      if (!sanitized()) [[likely]] {
        return;
      }
      if (caller_fiber_ != nullptr) __tsan_switch_to_fiber(caller_fiber_, 0);
      tell_asan(caller_stack_);
    }

    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;

   private:
    /// Sets the thread's stack, and returns the one before.
    static Range tell_asan(Range stack);

    Range caller_stack_;
    void* caller_fiber_ = nullptr;
  };

 private:
  Mapping mapping_;
  void* tsan_fiber_ = nullptr;
};

}  // namespace perdure::detail
