#pragma once

#include <perdure/detail/body.hpp>

#include <cstdint>

namespace perdure::detail {

class Fiber;

struct ThreadState {
  /// The innermost coroutine on this thread, or null.
  Fiber* running = nullptr;
  /// The one that last yielded or was resumed here, whose value the caller copies. It may be gone.
  const Fiber* latest = nullptr;
  /// Never reused within a process. It is 0 until the thread is prepared, and the rest unset.
  std::uint64_t id = 0;
  int* error_number = nullptr;
  ExceptionGlobals* exceptions = nullptr;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread;

/// Readies this thread to run coroutines, if it is not ready yet.
void prepare_this_thread();

}  // namespace perdure::detail
