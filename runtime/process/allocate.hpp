#pragma once

// Allocation and release for the running code, with their spans.

#include <perdure/allocation_span.hpp>

#include <cstddef>

#include "runtime/memory/heap.hpp"

namespace perdure::detail {

/// How a coroutine's heap appears in allocation events.
inline AllocationSource heap_source(Owner owner) {
  return {AllocationProducer::pool, owner.cookie, owner};
}

/// Takes memory from the running coroutine's heap, or else the process's. Returns null on failure.
void* allocate(std::size_t size, std::size_t alignment, Address site, Heap::Limit limit) noexcept;

/// Frees what `allocate` returned, to any code on any thread.
void release(void* block, Address site) noexcept;

}  // namespace perdure::detail

/// The return address of the function that this appears in.
#define PERDURE_CALL_SITE ::perdure::detail::address_of(__builtin_return_address(0))
