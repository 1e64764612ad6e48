#pragma once

// A step allocates on the process heap, but its spans carry its task's cookie.

#include <perdure/owner.hpp>

#include <atomic>
#include <cstddef>
#include <utility>

#include "runtime/memory/block_watch.hpp"
#include "runtime/memory/context.hpp"
#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// The task whose step this thread is running, or zeros.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Owner step_owner;

/// How many of steps' observed blocks are live, and watches on all threads' frees. While there is
/// none, a free need not look for one.
inline constinit std::atomic<std::size_t> live_step_blocks = 0;

class StepOwnerScope {
 public:
  explicit StepOwnerScope(Owner owner) : outer_(std::exchange(step_owner, owner)) {}
  ~StepOwnerScope() { step_owner = outer_; }
  StepOwnerScope(const StepOwnerScope&) = delete;
  StepOwnerScope& operator=(const StepOwnerScope&) = delete;

 private:
  Owner outer_;
};

/// For what the runtime keeps, in a call that may come from a step or a coroutine.
struct RuntimeWorkScope {
  StepOwnerScope no_step{{}};
  ProcessHeapScope process_heap;
};

/// Allocates for `step_owner`, in a span, and for the `block_watch`. Returns null on failure.
void* allocate_for_step(std::size_t size, std::size_t alignment, Address site) noexcept;

/// Frees a block of the process heap, in a span if a step allocated it, and tells the watches.
void free_maybe_of_step(void* block, Address site) noexcept;

}  // namespace perdure::detail
