#include "runtime/memory/escaped.hpp"

#include <sys/mman.h>

#include <perdure/heap.hpp>

#include <set>

#include "runtime/memory/context.hpp"
#include "runtime/memory/heap.hpp"
#include "runtime/memory/observers.hpp"
#include "schema/base/assert.hpp"

namespace perdure::detail {

namespace {

/// Never destroyed: statics free escaped blocks while the process exits.
std::set<Extent*>& escaped_extents() {
  static auto& extents = *new std::set<Extent*>;
  return extents;
}

void give_back_pages(const Slot& hole) {
  const Range pages{align_up(hole.payload(), page_bytes), align_down(hole.range().end, page_bytes)};
  if (pages.begin < pages.end) ::madvise(pointer_to(pages.begin), pages.size(), MADV_DONTNEED);
}

}  // namespace

void abort_on_bad_free(Address payload) noexcept {
  const ProcessHeapScope process_heap;
  assertion_failed(
      __FILE__, __LINE__,
      concat("delete of ", Hex{payload}, ", which is not a live block; was it freed twice?"));
}

void free_from_outside(Slot& block) noexcept {
  const std::lock_guard lock{escape_mutex};
  Extent& extent = block.extent();
  if (Heap* heap = extent.heap.load(std::memory_order_relaxed)) {
    heap->hand_back(block);
    return;
  }
  block.close(class_capacity(size_class(block.size)));
  if (--extent.escaped_count == 0) {
    escaped_extents().erase(&extent);
    extent.unmap();
  }
}

void let_escape(Extent& extent) noexcept {
  extent.heap.store(nullptr, std::memory_order_relaxed);
  extent.escaped_count = 0;
  const EscapeObserver observe = escape_observer;
  extent.for_each_block([&](const Slot& block) {
    ++extent.escaped_count;
    if (observe == nullptr) return;
    observe({extent.owner_cookie, block.generation}, block.payload(), block.block_size(),
            block.link);
  });
  if (extent.escaped_count == 0) {
    extent.unmap();
    return;
  }
  if (extent.large_block == nullptr) extent.join_free_slots(give_back_pages);
  const ProcessHeapScope process_heap;
  escaped_extents().insert(&extent);
}

Extent* reclaim_escaped(Range range, std::uint64_t owner_cookie) noexcept {
  const auto found = escaped_extents().find(pointer_to<Extent>(range.begin));
  if (found == escaped_extents().end()) return nullptr;
  Extent* extent = *found;
  if (extent->range() != range || extent->owner_cookie != owner_cookie ||
      extent->large_block != nullptr) {
    return nullptr;
  }
  escaped_extents().erase(found);
  return extent;
}

}  // namespace perdure::detail

namespace perdure {

std::vector<EscapedBlock> escaped_blocks() {
  return outside([] {
    std::vector<EscapedBlock> blocks;
    const std::lock_guard lock{detail::escape_mutex};
    for (const detail::Extent* extent : detail::escaped_extents()) {
      extent->for_each_block([&](const detail::Slot& block) {
        blocks.push_back({.address = block.payload(),
                          .size = block.block_size(),
                          .owner = {extent->owner_cookie, block.generation},
                          .site = block.link});
      });
    }
    return blocks;
  });
}

}  // namespace perdure
