// A heap's way into a snapshot, and back.

#include <algorithm>
#include <cstring>
#include <limits>

#include "runtime/memory/escaped.hpp"
#include "runtime/memory/heap.hpp"
#include "schema/base/prefault.hpp"
#include "schema/base/text.hpp"
#include "snapshot/capture/own_blocks.hpp"
#include "snapshot/format/saved_state.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {

namespace {

[[noreturn]] void fail_for_escaped(Range range) {
  fail(Errc::address_in_use, "its address range ", Hex{range.begin}, "-", Hex{range.end},
       " is in use by a block that outlived it in this process; if it threw, leave the `catch` "
       "and destroy it first, and otherwise see perdure::escaped_blocks()");
}

/// Writes saved blocks, in address order, into the free slots of one extent.
class Placer {
 public:
  explicit Placer(Extent& extent) : extent_(&extent), next_slot_(extent.slots().begin) {}

  [[nodiscard]] bool covers(const SavedBlock& block) const {
    return extent_->range().contains(block.address);
  }

  /// Whether the very same block is live here already.
  [[nodiscard]] bool has(const SavedBlock& block) {
    if (extent_->escaped_count == 0) return false;
    const Slot& slot = extent_->large_block != nullptr
                           ? *extent_->large_block
                           : slot_around(block.address - slot_header_bytes);
    return slot.live && slot.payload() == block.address && slot.link == block.origin.site &&
           std::ranges::equal(bytes_in({block.address, block.address + slot.block_size()}),
                              block.region.data);
  }

  Slot& place(const SavedBlock& block) {
    const std::uint64_t size = block.region.data.size();
    const bool is_large = needs_own_extent(size, block.origin.alignment);
    const Range range{block.address - slot_header_bytes,
                      block.address + (is_large ? size : class_capacity(size_class(size)))};
    if (extent_->large_block != nullptr && extent_->escaped_count != 0) fail_for_escaped(range);
    const bool fits = extent_->slots().contains(range) && range.begin >= next_slot_ &&
                      (is_large ? is_untouched() && range.begin < address_of(extent_) + page_bytes
                                : extent_->bytes <= max_shared_extent_bytes);
    if (!fits) fail(Errc::corrupt, "its block at ", Hex{block.address}, " does not fit its heap");

    filled_bytes_ += range.size();
    if (range.end > populated_until_) populate(range);
    Slot& slot = is_large ? place_large(range) : place_shared(range);
    slot.open(is_large ? 0 : size, block.origin.alignment, block.origin.generation,
              block.origin.site);
    if (is_large) unpoison(block.range());
    std::copy(block.region.data.begin(), block.region.data.end(), pointer_to(block.address));
    return slot;
  }

 private:
  [[nodiscard]] bool is_untouched() const {
    return next_slot_ == extent_->slots().begin && extent_->escaped_count == 0;
  }

  /// Asks in one call for pages that would each take a fault: the block's own, and more after it if
  /// the extent has been mostly full so far.
  void populate(Range block) {
    constexpr std::uint64_t most_bytes_ahead = 256 * 1024;
    const bool is_dense = 2 * filled_bytes_ >= block.end - address_of(extent_);
    const std::uint64_t ahead = is_dense ? std::min(filled_bytes_, most_bytes_ahead) : 0;
    const Range pages{align_down(std::max(block.begin, populated_until_), page_bytes),
                      std::min(align_up(block.end + ahead, page_bytes), extent_->range().end)};
    populated_until_ = pages.end;
    if (pages.size() > 2 * page_bytes) prefault({pointer_to(pages.begin), pages.size()});
  }

  Slot& place_large(Range range) {
    extent_->large_block = &Slot::place(range, *extent_);
    extent_->large_block_size = range.size() - slot_header_bytes;
    next_slot_ = extent_->slots().end;
    return *extent_->large_block;
  }

  /// The slot that `address` is in, or else the last. No earlier one is looked at again.
  const Slot& slot_around(Address address) {
    for (;;) {
      const Slot& slot = *pointer_to<Slot>(next_slot_);
      if (slot.range().end > address || slot.range().end >= extent_->slots().end) return slot;
      next_slot_ = slot.range().end;
    }
  }

  Slot& place_shared(Range range) {
    const Slot* around = &slot_around(range.begin);
    const Range hole = around->range();
    if (around->live || !hole.contains(range)) fail_for_escaped(range);
    if (hole.begin < range.begin) Slot::place({hole.begin, range.begin}, *extent_);
    if (range.end < hole.end) Slot::place({range.end, hole.end}, *extent_);
    next_slot_ = range.end;
    return Slot::place(range, *extent_);
  }

  Extent* extent_;
  Address next_slot_;
  std::uint64_t filled_bytes_ = 0;
  Address populated_until_ = 0;
};

BlockOrigin origin_of(const Block& block) {
  const Slot& slot = Slot::of(block.address);
  return {slot.generation, slot.link, std::uint64_t{1} << slot.alignment_log2};
}

}  // namespace

void Heap::describe(Image& image) {
  make_walkable();
  image.heap_limit = limit_ == std::numeric_limits<std::uint64_t>::max() ? 0 : limit_;
  for (const Extent* extent = extents_; extent != nullptr; extent = extent->next) {
    image.extents.push_back(extent->range());
  }
  std::ranges::sort(image.extents, {}, &Range::begin);

  // Room for the most blocks that there can be. What is not used is never touched.
  image.blocks.reserve((used_ - large_used_) / (2 * slot_header_bytes) + image.extents.size());
  for (const Range extent : image.extents) {
    pointer_to<const Extent>(extent.begin)->for_each_block([&](const Slot& block) {
      image.blocks.push_back({block.payload(), block.block_size()});
      // A container may have poisoned its spare capacity, which a snapshot reads too.
      unpoison(image.blocks.back().range());
    });
  }
  image.origin_of = origin_of;
}

void Heap::discard(Image image, std::span<const Ownership> ownership) noexcept {
  for (std::size_t id = 0; id < ownership.size(); ++id) {
    Slot& block = Slot::of(image.blocks[id].address);
    if (ownership[id] == Ownership::own) free(block);
    if (ownership[id] == Ownership::doubted) block.doubt = 1;
  }
  // A search would take what is left of this list for pointers to the blocks.
  if (image.blocks.empty()) return;
  ::explicit_bzero(image.blocks.data(), image.blocks.size() * sizeof(Block));
}

Extent& Heap::claim(Range range) {
  {
    const std::lock_guard lock{escape_mutex};
    if (Extent* extent = reclaim_escaped(range, owner_.cookie)) {
      if (extent->large_block == nullptr) extent->join_free_slots([](const Slot&) {});
      extent->for_each_block([&](const Slot& block) { count_as_used(block); });
      link(*extent);
      return *extent;
    }
  }
  Extent& extent = Extent::place(Mapping::at(range), owner_.cookie);
  if (extent.bytes <= max_shared_extent_bytes) {
    Slot::place(extent.slots(), extent);
  } else {
    extent.large_block = &Slot::place(extent.slots(), extent);
  }
  link(extent);
  return extent;
}

void Heap::free_restored(const SavedState& saved, std::uint64_t count,
                         std::span<const Address> adopted) noexcept {
  for (SavedBlocks blocks = saved.blocks(); count-- != 0;) {
    const Address block = blocks.next()->address;
    if (!std::ranges::binary_search(adopted, block)) free_at(block);
  }
}

std::vector<Address> Heap::restore(const SavedState& saved, bool adopts_escaped) {
  std::vector<Placer> placers;
  placers.reserve(saved.description().extents.size());
  for (const Range range : saved.description().extents) placers.emplace_back(claim(range));

  std::vector<Address> adopted;
  std::uint64_t placed = 0;
  try {
    auto placer = placers.begin();
    for (SavedBlocks blocks = saved.blocks(); const auto block = blocks.next(); ++placed) {
      while (!placer->covers(*block)) ++placer;
      if (adopts_escaped && placer->has(*block)) {
        adopted.push_back(block->address);
      } else {
        count_as_used(placer->place(*block));
      }
    }
  } catch (...) {
    free_restored(saved, placed, adopted);
    throw;
  }

  for (const Extent* extent = extents_; extent != nullptr; extent = extent->next) {
    if (extent->large_block == nullptr) shared_bytes_ += extent->bytes;
  }
  for (const Address block : adopted) Slot::of(block).doubt = 0;
  sweep();
  return adopted;
}

}  // namespace perdure::detail
