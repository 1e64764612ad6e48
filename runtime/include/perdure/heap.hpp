#pragma once

#include <perdure/owner.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace perdure {

/// The owner of what `new` would allocate now: the running coroutine, a running step's task, or
/// zeros for the process.
[[nodiscard]] Owner current_owner() noexcept;

/// The coroutine that allocated `block`, and its generation at the time; zeros for the process.
/// `block` is null, or what `operator new` returned for a block that is still live.
[[nodiscard]] Owner owner_of(const void* block) noexcept;

/// An allocation that outlived its coroutine. It stays valid until it is deleted, on any thread.
struct EscapedBlock {
  std::uintptr_t address = 0;
  std::size_t size = 0;
  Owner owner;
  /// The return address of the allocating call, which `addr2line` turns into a source line.
  std::uintptr_t site = 0;
};

/// Every such allocation in this process, in address order.
[[nodiscard]] std::vector<EscapedBlock> escaped_blocks();

namespace detail {

class Heap;

/// Returns the heap that `new` used. The checks know a function that calls this for one that runs
/// outside its coroutine.
Heap* go_outside() noexcept;

class OutsideScope {
 public:
  [[gnu::always_inline]] OutsideScope() noexcept : heap_(go_outside()) {}
  ~OutsideScope();
  OutsideScope(const OutsideScope&) = delete;
  OutsideScope& operator=(const OutsideScope&) = delete;

 private:
  Heap* heap_;
};

template <class Function>
[[gnu::noinline]] auto call_outside(Function&& function) {
  const OutsideScope scope;
  return std::forward<Function>(function)();
}

}  // namespace detail

/// Calls `function` with `new` going to the process heap, for logging, metrics, caches and whatever
/// else belongs to the process. Its result is copied into the caller's heap.
///
/// `function` should not grow the coroutine's own containers, or yield: a snapshot is refused while
/// the coroutine holds process memory. Outside a coroutine, this is a plain call.
template <class Function>
auto outside(Function&& function) {
  using Result = std::decay_t<std::invoke_result_t<Function>>;
  if constexpr (std::is_void_v<Result>) {
    detail::call_outside(std::forward<Function>(function));
  } else {
    static_assert(std::is_copy_constructible_v<Result>,
                  "perdure::outside copies its function's result into the coroutine's heap");
    const Result result = detail::call_outside(std::forward<Function>(function));
    return Result(result);
  }
}

}  // namespace perdure
