#include "runtime/memory/escaped.hpp"

#include <sys/mman.h>

#include <perdure/heap.hpp>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "runtime/memory/context.hpp"
#include "runtime/memory/doubted.hpp"
#include "runtime/memory/heap.hpp"
#include "runtime/memory/observers.hpp"

namespace perdure::detail {

namespace {

void give_back_pages(const Slot& hole) {
  const Range pages{align_up(hole.payload(), page_bytes), align_down(hole.range().end, page_bytes)};
  if (pages.begin < pages.end) ::madvise(pointer_to(pages.begin), pages.size(), MADV_DONTNEED);
}

}  // namespace

std::set<Extent*>& escaped_extents() {
  // Never destroyed: statics free escaped blocks while the process exits.
  const ProcessHeapScope process_heap;
  static auto& extents = *new std::set<Extent*>;
  return extents;
}

// It must not allocate, since the `delete` of its own message could bring it here again.
void abort_on_bad_free(Address payload) noexcept {
  std::fprintf(stderr,
               "perdure: delete of %#" PRIx64 ", which is not a live block; was it freed twice?\n",
               payload);
  std::abort();
}

void free_from_outside(Slot& block) noexcept {
  const std::lock_guard lock{escape_mutex};
  Extent& extent = block.extent();
  if (Heap* heap = extent.heap.load(std::memory_order_relaxed)) {
    heap->hand_back(block);
    return;
  }
  close_escaped(block);
  if (extent.escaped_count == 0) trim_escaped(extent);
}

void close_escaped(Slot& block) noexcept {
  block.close(class_capacity(size_class(block.size)));
  --block.extent().escaped_count;
}

void trim_escaped(Extent& extent) noexcept {
  if (extent.escaped_count == 0) {
    escaped_extents().erase(&extent);
    extent.unmap();
  } else if (extent.large_block == nullptr) {
    extent.join_free_slots(give_back_pages);
  }
}

void let_escape(Extent& extent) noexcept {
  extent.heap.store(nullptr, std::memory_order_relaxed);
  extent.escaped_count = 0;
  const EscapeObserver observe = escape_observer;
  extent.for_each_block([&](const Slot& block) {
    ++extent.escaped_count;
    if (observe == nullptr || block.doubt != 0) return;
    observe({extent.owner_cookie, block.generation}, block.payload(), block.block_size(),
            block.link);
  });
  if (extent.escaped_count != 0) {
    const ProcessHeapScope process_heap;
    escaped_extents().insert(&extent);
    if (extent.has_doubted_block()) count_doubted(extent.bytes);
  }
  trim_escaped(extent);
}

Extent* reclaim_escaped(Range range, std::uint64_t owner_cookie) noexcept {
  const auto found = escaped_extents().find(pointer_to<Extent>(range.begin));
  if (found == escaped_extents().end()) return nullptr;
  Extent* extent = *found;
  if (extent->range() != range || extent->owner_cookie != owner_cookie) return nullptr;
  escaped_extents().erase(found);
  if (extent->has_doubted_block()) discount_doubted(extent->bytes);
  extent->for_each_block([](Slot& block) { block.doubt = block.doubt != 0 ? 1 : 0; });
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
        if (block.doubt != 0) return;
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
