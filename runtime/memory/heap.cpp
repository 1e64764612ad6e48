#include "runtime/memory/heap.hpp"

#include <algorithm>
#include <limits>
#include <mutex>

#include "runtime/memory/escaped.hpp"

namespace perdure::detail {

namespace {

constexpr std::uint64_t min_shared_extent_bytes = 64 * 1024;
constexpr std::uint64_t max_spare_bytes = 32 * 1024 * 1024;
/// What an extent takes beyond its slots.
constexpr std::uint64_t extent_overhead_bytes = sizeof(Extent) + slot_header_bytes;

}  // namespace

Heap::Heap(Owner owner, std::uint64_t limit)
    : owner_(owner), limit_(limit == 0 ? std::numeric_limits<std::uint64_t>::max() : limit) {}

Heap::~Heap() {
  make_walkable();
  if (used_ == 0) {
    while (extents_ != nullptr) std::exchange(extents_, extents_->next)->unmap();
    return;
  }
  // From here on others free this heap's blocks through their extents.
  const std::lock_guard lock{escape_mutex};
  free_handed_back();
  while (extents_ != nullptr) let_escape(*std::exchange(extents_, extents_->next));
}

Range Heap::extent_at(Address address) const {
  for (const Extent* extent = extents_; extent != nullptr; extent = extent->next) {
    if (extent->range().contains(address)) return extent->range();
  }
  return {};
}

void Heap::free_at(Address address) noexcept { free(Slot::of(address)); }

void Heap::quarantine(Slot& block) noexcept { close(block); }

void Heap::hand_back(Slot& block) noexcept {
  // The header stays as it is, and nothing is poisoned, since the heap's own thread may be reading.
  *pointer_to<Address>(block.payload()) = handed_back_.load(std::memory_order_relaxed);
  handed_back_.store(block.payload(), std::memory_order_relaxed);
}

void Heap::take_back_handed() noexcept {
  if (handed_back_.load(std::memory_order_relaxed) == 0) return;
  const std::lock_guard lock{escape_mutex};
  free_handed_back();
}

/// Needs `escape_mutex` to be held.
void Heap::free_handed_back() noexcept {
  for (Address block = handed_back_.exchange(0, std::memory_order_relaxed); block != 0;) {
    Slot& slot = live_slot(block);
    block = *pointer_to<Address>(block);
    free(slot);
  }
}

bool Heap::admits(std::uint64_t footprint, Limit limit) noexcept {
  take_back_handed();
  return limit == Limit::waived || (used_ <= limit_ && footprint <= limit_ - used_);
}

Address Heap::allocate_large(std::uint64_t size, std::uint64_t alignment, Address site,
                             Limit limit) noexcept {
  if (size > coroutine_area().size() || !admits(slot_header_bytes + size, limit)) return 0;
  const std::uint64_t offset = std::min(align_up(extent_overhead_bytes, alignment), page_bytes);
  const std::uint64_t bytes = offset + size + slot_header_bytes;

  Extent* extent = spare_;
  if (extent != nullptr && !has_asan() && alignment <= page_bytes && bytes <= extent->bytes &&
      extent->bytes / 2 <= bytes) {
    spare_ = nullptr;
  } else {
    auto mapping = Mapping::anywhere(Mapping::Use::heap, bytes, std::max(alignment, page_bytes));
    if (!mapping) return 0;
    extent = &Extent::place(std::move(*mapping), owner_.cookie);
    link(*extent);
  }

  const Address payload = address_of(extent) + offset;
  extent->large_block = &Slot::place({payload - slot_header_bytes, payload}, *extent);
  extent->large_block->open(0, alignment, owner_.generation, site);
  unpoison({payload, payload + size});
  extent->large_block_size = size;
  count_as_used(*extent->large_block);
  return payload;
}

void Heap::free_large(Extent& extent) noexcept {
  used_ -= slot_header_bytes + extent.large_block_size;
  large_used_ -= slot_header_bytes + extent.large_block_size;
  extent.large_block->close(0);
  if (extent.bytes <= max_spare_bytes) poison(extent.slots());
  Extent* dropped = extent.bytes <= max_spare_bytes ? std::exchange(spare_, &extent) : &extent;
  if (dropped != nullptr) {
    unlink(*dropped);
    dropped->unmap();
  }
}

Slot* Heap::cut(std::uint64_t footprint, std::uint64_t alignment) noexcept {
  for (;;) {
    const Address begin =
        align_up(open_hole_.begin + slot_header_bytes, alignment) - slot_header_bytes;
    if (begin + footprint <= open_hole_.end) {
      if (begin != open_hole_.begin) shred({open_hole_.begin, begin});
      open_hole_.begin = begin + footprint;
      cut_since_sweep_ += footprint;
      return &Slot::place({begin, begin + footprint}, *open_hole_extent_);
    }
    if (!open_next_hole(footprint + alignment)) return nullptr;
  }
}

bool Heap::open_next_hole(std::uint64_t bytes_wanted) noexcept {
  shred(std::exchange(open_hole_, {}));
  take_back_handed();

  // A sweep reads the whole heap, so it waits until allocations have paid for it.
  const std::uint64_t idle = shared_bytes_ - (used_ - large_used_);
  if (holes_ == nullptr && std::min(idle, cut_since_sweep_) > shared_bytes_ / 4) sweep();

  if (holes_ != nullptr) {
    const Slot& hole = *std::exchange(holes_, holes_->next());
    open_hole_ = hole.range();
    open_hole_extent_ = &hole.extent();
    return true;
  }

  const std::uint64_t bytes =
      std::max(std::clamp(shared_bytes_, min_shared_extent_bytes, max_shared_extent_bytes),
               std::bit_ceil(extent_overhead_bytes + bytes_wanted));
  auto mapping = Mapping::anywhere(Mapping::Use::heap, bytes);
  if (!mapping) return false;
  Extent& extent = Extent::place(std::move(*mapping), owner_.cookie);
  link(extent);
  shared_bytes_ += extent.bytes;
  open_hole_ = extent.slots();
  open_hole_extent_ = &extent;
  return true;
}

/// Turns part of the open hole into free blocks, as large as will fit.
void Heap::shred(Range range) noexcept {
  while (range.size() > slot_header_bytes) {
    const std::uint64_t room = std::min(range.size() - slot_header_bytes, max_shared_block_bytes);
    unsigned list = size_class(room);
    if (class_capacity(list) > room) --list;
    const Address end = range.begin + slot_header_bytes + class_capacity(list);
    push(Slot::place({std::exchange(range.begin, end), end}, *open_hole_extent_), free_[list]);
  }
  if (range.size() != 0) Slot::place(range, *open_hole_extent_);
}

/// Needs no hole to be open.
void Heap::sweep() noexcept {
  free_ = {};
  holes_ = nullptr;
  cut_since_sweep_ = 0;
  std::uint64_t hole_bytes = 0;
  for (Extent* next = extents_; next != nullptr;) {
    Extent& extent = *std::exchange(next, next->next);
    if (extent.large_block != nullptr) continue;
    bool is_surplus = false;
    extent.join_free_slots([&](Slot& hole) {
      is_surplus = hole.range() == extent.slots() && hole_bytes >= max_shared_extent_bytes;
      if (!is_surplus) push(hole, holes_);
      hole_bytes += hole.size;
    });
    if (is_surplus) {
      shared_bytes_ -= extent.bytes;
      unlink(extent);
      extent.unmap();
    }
  }
}

void Heap::make_walkable() noexcept {
  take_back_handed();
  if (open_hole_.size() != 0) Slot::place(open_hole_, *open_hole_extent_);
}

void Heap::count_as_used(const Slot& block) noexcept {
  if (block.extent().large_block == nullptr) {
    used_ += block.range().size();
  } else {
    used_ += slot_header_bytes + block.block_size();
    large_used_ += slot_header_bytes + block.block_size();
  }
}

void Heap::link(Extent& extent) noexcept {
  extent.heap.store(this, std::memory_order_relaxed);
  extent.previous = nullptr;
  extent.next = std::exchange(extents_, &extent);
  if (extent.next != nullptr) extent.next->previous = &extent;
}

void Heap::unlink(Extent& extent) noexcept {
  (extent.previous != nullptr ? extent.previous->next : extents_) = extent.next;
  if (extent.next != nullptr) extent.next->previous = extent.previous;
}

}  // namespace perdure::detail
