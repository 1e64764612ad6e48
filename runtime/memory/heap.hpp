#pragma once

#include <perdure/owner.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/memory/extent.hpp"

namespace perdure::detail {

struct Image;
class SavedState;
enum class Ownership : std::uint8_t;

/// One coroutine's heap. Only the thread that runs the coroutine uses it, except for `hand_back`.
///
/// Freed blocks wait in a list for their size class. New ones are cut from a hole. When the holes
/// run out and much is idle, a sweep joins free neighbours into new holes, so that memory freed at
/// one size serves another.
class Heap {
 public:
  /// An exception must be allocated even at the limit, or the limit could not be reported.
  enum class Limit { applies, waived };

  /// `limit` is in bytes, and 0 is none.
  Heap(Owner owner, std::uint64_t limit);
  /// Blocks that are still live escape: they stay where they are until someone frees them.
  ~Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  [[nodiscard]] Owner owner() const { return owner_; }
  [[nodiscard]] std::uint64_t used_bytes() const { return used_; }
  /// The extent that has `address`, or an empty range.
  [[nodiscard]] Range extent_at(Address address) const;

  /// Returns 0 at the limit, or if the system has no memory.
  Address allocate(std::uint64_t size, std::uint64_t alignment, Address site,
                   Limit limit) noexcept {
    if (needs_own_extent(size, alignment)) [[unlikely]] {
      return allocate_large(size, alignment, site, limit);
    }
    const unsigned list = size_class(size);
    const std::uint64_t footprint = slot_header_bytes + class_capacity(list);
    if (used_ + footprint > limit_ && !admits(footprint, limit)) [[unlikely]] {
      return 0;
    }
    Slot* slot = free_[list];
    if (slot != nullptr && (slot->payload() & (alignment - 1)) == 0) {
      free_[list] = slot->next();
    } else {
      slot = cut(footprint, alignment);
      if (slot == nullptr) return 0;
    }
    used_ += footprint;
    slot->open(size, alignment, owner_.generation, site);
    return slot->payload();
  }

  /// The usual case of `allocate`, or 0: a freed block serves, at the default alignment. It calls
  /// nothing, so that `new` has no registers to save.
  Address reuse(std::uint64_t size, Address site) noexcept {
    if (needs_own_extent(size, default_alignment) || has_asan()) return 0;
    const unsigned list = size_class(size);
    const std::uint64_t used = used_ + slot_header_bytes + class_capacity(list);
    Slot* slot = free_[list];
    if (slot == nullptr || used > limit_) return 0;
    free_[list] = slot->next();
    used_ = used;
    slot->open(size, default_alignment, owner_.generation, site);
    return slot->payload();
  }

  /// Frees a live block of this heap.
  void free(Slot& block) noexcept {
    if (block.extent().large_block != nullptr) [[unlikely]] {
      free_large(block.extent());
    } else if (has_asan()) [[unlikely]] {
      quarantine(block);
    } else {
      push(block, free_[close(block)]);
    }
  }
  /// Frees the live block at `address`.
  void free_at(Address address) noexcept;

  /// Frees a live block for any other code, on any thread. The caller holds `escape_mutex`.
  void hand_back(Slot& block) noexcept;

  /// Fills in the image's heap limit, extents, blocks and their origins.
  void describe(Image& image);

  /// Frees the image's blocks that are the coroutine's own, and marks those that are in doubt.
  void discard(Image image, std::span<const Ownership> ownership) noexcept;

  /// Puts a snapshot's blocks back at their addresses, in a new heap. On failure none is placed.
  /// If `adopts_escaped`, a block that this owner left at the same place, and is the same, stays.
  /// Returns the addresses of those, in order.
  std::vector<Address> restore(const SavedState& saved, bool adopts_escaped);
  /// Frees the first `count` blocks of a `restore`, but for those adopted, for a resume that fails.
  void free_restored(const SavedState& saved, std::uint64_t count,
                     std::span<const Address> adopted) noexcept;

 private:
  static void push(Slot& slot, Slot*& list) {
    slot.link = address_of(list);
    list = &slot;
  }

  /// Returns the block's size class.
  unsigned close(Slot& block) noexcept {
    const unsigned list = size_class(block.size);
    used_ -= slot_header_bytes + class_capacity(list);
    block.close(class_capacity(list));
    return list;
  }
  /// Leaves the block for a sweep to find, so that a use after the free does not meet a new one.
  [[gnu::noinline, gnu::cold]] void quarantine(Slot& block) noexcept;

  bool admits(std::uint64_t footprint, Limit limit) noexcept;
  Address allocate_large(std::uint64_t size, std::uint64_t alignment, Address site,
                         Limit limit) noexcept;
  void free_large(Extent& extent) noexcept;
  Slot* cut(std::uint64_t footprint, std::uint64_t alignment) noexcept;
  bool open_next_hole(std::uint64_t bytes_wanted) noexcept;
  void shred(Range range) noexcept;
  void sweep() noexcept;
  void take_back_handed() noexcept;
  void free_handed_back() noexcept;
  void make_walkable() noexcept;
  Extent& claim(Range range);
  void count_as_used(const Slot& block) noexcept;
  void link(Extent& extent) noexcept;
  void unlink(Extent& extent) noexcept;

  Owner owner_;
  std::uint64_t limit_;
  /// Live blocks with their headers and rounding, which is what the limit counts.
  std::uint64_t used_ = 0;
  std::array<Slot*, size_class_count> free_{};

  /// What is left of the hole being cut, which has no header, and the holes after it.
  Range open_hole_;
  const Extent* open_hole_extent_ = nullptr;
  Slot* holes_ = nullptr;

  Extent* extents_ = nullptr;
  /// The last large block's extent, kept for the next so that a loop does not map and unmap.
  Extent* spare_ = nullptr;
  std::uint64_t shared_bytes_ = 0;
  std::uint64_t large_used_ = 0;
  std::uint64_t cut_since_sweep_ = 0;

  /// Blocks freed by others, linked through their payloads.
  std::atomic<Address> handed_back_ = 0;
};

}  // namespace perdure::detail
