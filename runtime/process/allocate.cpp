// Every form of `new` and `delete`. They share a file with `allocate`, which the runtime calls, so
// that the linker takes them even where a malloc library or a sanitizer offers its own.

#include "runtime/process/allocate.hpp"

#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "runtime/memory/context.hpp"
#include "runtime/memory/escaped.hpp"
#include "runtime/memory/step_blocks.hpp"
#include "runtime/outside/libraries/block_marks.hpp"

namespace perdure::detail {

namespace {

[[gnu::noinline]] Address allocate_observed(Heap& heap, std::size_t size, std::size_t alignment,
                                            Address site, Heap::Limit limit) noexcept {
  AllocationSpan span{
      heap_source(heap.owner()),
      AllocationRequest{.len = size, .alignment = alignment, .return_address = site}};
  const Address block = heap.allocate(size, alignment, site, limit);
  span.finish(block, block != 0);
  return block;
}

[[gnu::always_inline]] inline void free_block(Slot& block) noexcept {
  Heap* heap = memory_context.heap;
  if (heap != nullptr && heap == block.extent().heap.load(std::memory_order_relaxed)) [[likely]] {
    heap->free(block);
  } else {
    free_from_outside(block);
  }
}

[[gnu::noinline]] void free_observed(Slot& block, Address site) noexcept {
  const Address address = block.payload();
  AllocationSpan span{heap_source({block.extent().owner_cookie, block.generation}),
                      AllocationRequest{.operation = AllocationOperation::free,
                                        .old_address = address,
                                        .old_len = block.block_size(),
                                        .alignment = std::uint64_t{1} << block.alignment_log2,
                                        .return_address = site}};
  free_block(block);
  span.finish(address);
}

/// An object leaves some of its words unset: padding, a long string's buffer, an empty optional.
/// What an earlier block had there would pass for a pointer to memory that the object owns.
void* allocate_cleared(std::size_t size) noexcept {
  constexpr std::size_t most_object_bytes = 1024;
  constexpr std::size_t most_slack_bytes = 40;
  auto* const block = static_cast<char*>(std::malloc(size));
  const std::size_t usable = ::malloc_usable_size(block);
  const std::size_t cleared = usable <= most_object_bytes ? usable : most_slack_bytes;
  if (block != nullptr) ::explicit_bzero(block + usable - cleared, cleared);
  return block;
}

[[gnu::always_inline]] inline void* try_allocate(std::size_t size, std::size_t alignment,
                                                 Address site, Heap::Limit limit) noexcept {
  Heap* heap = memory_context.heap;
  if (heap == nullptr) {
    if ((allocations_observed() && step_owner.cookie != 0) || block_watch != nullptr) [[unlikely]] {
      return allocate_for_step(size, alignment, site);
    }
    if (alignment <= default_alignment)
      return mark_new_block(allocate_cleared(markable_size(size)), site);
    void* block = nullptr;
    return ::posix_memalign(&block, alignment, size) == 0 ? mark_new_block(block, site) : nullptr;
  }
  if (allocations_observed()) [[unlikely]] {
    return pointer_to(allocate_observed(*heap, size, alignment, site, limit));
  }
  return pointer_to(heap->allocate(size, alignment, site, limit));
}

[[gnu::cold, gnu::noinline]] void* allocate_with_handler(std::size_t size, std::size_t alignment,
                                                         Address site) {
  for (;;) {
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc{};
    handler();
    if (void* block = allocate(size, alignment, site, Heap::Limit::applies)) return block;
  }
}

[[gnu::noinline]] void* allocate_afresh(std::size_t size, std::size_t alignment, Address site) {
  void* block = try_allocate(size, alignment, site, Heap::Limit::applies);
  return block != nullptr ? block : allocate_with_handler(size, alignment, site);
}

[[gnu::always_inline]] inline void* allocate_or_throw(std::size_t size, std::size_t alignment,
                                                      Address site) {
  Heap* heap = memory_context.heap;
  if (heap != nullptr && alignment == default_alignment && !allocations_observed()) {
    if (const Address block = heap->reuse(size, site)) return pointer_to(block);
  }
  return allocate_afresh(size, alignment, site);
}

void* allocate_or_null(std::size_t size, std::size_t alignment, Address site) noexcept {
  try {
    return allocate_or_throw(size, alignment, site);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

void* allocate(std::size_t size, std::size_t alignment, Address site, Heap::Limit limit) noexcept {
  return try_allocate(size, alignment, site, limit);
}

void release(void* block, Address site) noexcept {
  if (!coroutine_area().contains(address_of(block))) {
    if (live_step_blocks.load(std::memory_order_relaxed) != 0 || block_watch != nullptr)
        [[unlikely]] {
      free_maybe_of_step(block, site);
    } else {
      std::free(block);
    }
  } else if (allocations_observed()) [[unlikely]] {
    free_observed(live_slot(address_of(block)), site);
  } else {
    free_block(live_slot(address_of(block)));
  }
}

}  // namespace perdure::detail

using perdure::detail::allocate_or_null;
using perdure::detail::allocate_or_throw;
using perdure::detail::default_alignment;
using perdure::detail::release;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void* operator new(size_t size) {
  return allocate_or_throw(size, default_alignment, PERDURE_CALL_SITE);
}
void* operator new(size_t size, align_val_t alignment) {
  return allocate_or_throw(size, static_cast<size_t>(alignment), PERDURE_CALL_SITE);
}
void* operator new(size_t size, const nothrow_t&) noexcept {
  return allocate_or_null(size, default_alignment, PERDURE_CALL_SITE);
}
void* operator new(size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return allocate_or_null(size, static_cast<size_t>(alignment), PERDURE_CALL_SITE);
}
void* operator new[](size_t size) {
  return allocate_or_throw(size, default_alignment, PERDURE_CALL_SITE);
}
void* operator new[](size_t size, align_val_t alignment) {
  return allocate_or_throw(size, static_cast<size_t>(alignment), PERDURE_CALL_SITE);
}
void* operator new[](size_t size, const nothrow_t&) noexcept {
  return allocate_or_null(size, default_alignment, PERDURE_CALL_SITE);
}
void* operator new[](size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return allocate_or_null(size, static_cast<size_t>(alignment), PERDURE_CALL_SITE);
}

void operator delete(void* block) noexcept { release(block, PERDURE_CALL_SITE); }
void operator delete(void* block, size_t) noexcept { release(block, PERDURE_CALL_SITE); }
void operator delete(void* block, align_val_t) noexcept { release(block, PERDURE_CALL_SITE); }
void operator delete(void* block, size_t, align_val_t) noexcept {
  release(block, PERDURE_CALL_SITE);
}
void operator delete(void* block, const nothrow_t&) noexcept { release(block, PERDURE_CALL_SITE); }
void operator delete(void* block, align_val_t, const nothrow_t&) noexcept {
  release(block, PERDURE_CALL_SITE);
}
void operator delete[](void* block) noexcept { release(block, PERDURE_CALL_SITE); }
void operator delete[](void* block, size_t) noexcept { release(block, PERDURE_CALL_SITE); }
void operator delete[](void* block, align_val_t) noexcept { release(block, PERDURE_CALL_SITE); }
void operator delete[](void* block, size_t, align_val_t) noexcept {
  release(block, PERDURE_CALL_SITE);
}
void operator delete[](void* block, const nothrow_t&) noexcept {
  release(block, PERDURE_CALL_SITE);
}
void operator delete[](void* block, align_val_t, const nothrow_t&) noexcept {
  release(block, PERDURE_CALL_SITE);
}
