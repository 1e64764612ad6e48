#include <perdure/heap.hpp>

#include <utility>

#include "runtime/memory/context.hpp"
#include "runtime/memory/heap.hpp"
#include "runtime/memory/step_blocks.hpp"

namespace perdure {

Owner current_owner() noexcept {
  const detail::Heap* heap = detail::memory_context.heap;
  return heap != nullptr ? heap->owner() : detail::step_owner;
}

Owner owner_of(const void* block) noexcept {
  if (!detail::coroutine_area().contains(detail::address_of(block))) return {};
  const auto& slot = detail::Slot::of(detail::address_of(block));
  return {slot.extent().owner_cookie, slot.generation};
}

namespace detail {

[[gnu::noinline]] Heap* go_outside() noexcept {
  return std::exchange(memory_context.heap, nullptr);
}

OutsideScope::~OutsideScope() { memory_context.heap = heap_; }

}  // namespace detail

}  // namespace perdure
