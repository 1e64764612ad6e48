#pragma once

#include <cstdint>

namespace perdure::detail {

class Heap;

/// Where the running code's allocations go, and how they are observed. Each coroutine has its own,
/// which is exchanged with the thread's at every switch.
struct MemoryContext {
  /// Null for the process heap.
  Heap* heap = nullptr;
  /// The innermost open allocation span or silent context, or 0.
  std::uint64_t enclosing_operation = 0;
  /// Set while a sink runs, whose own allocations are not observed.
  bool delivering = false;
  /// How many initializers of statics are running, and the heap that they set aside.
  std::uint32_t initializers = 0;
  Heap* heap_after_initializers = nullptr;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local MemoryContext memory_context;

/// Sends `new` to `heap` until the scope ends. Code in the scope must not yield.
class HeapScope {
 public:
  explicit HeapScope(Heap* heap) : previous_(memory_context.heap) { memory_context.heap = heap; }
  ~HeapScope() { memory_context.heap = previous_; }
  HeapScope(const HeapScope&) = delete;
  HeapScope& operator=(const HeapScope&) = delete;

 private:
  Heap* previous_;
};

/// Sends `new` to the process heap, as everything that the runtime keeps for itself must be.
struct ProcessHeapScope : HeapScope {
  ProcessHeapScope() : HeapScope(nullptr) {}
};

}  // namespace perdure::detail
