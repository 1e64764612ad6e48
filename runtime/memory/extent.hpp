#pragma once

// How a coroutine's heap lies in memory.
//
// An extent is one mapping, and starts with an `Extent`. A shared extent is then filled by slots,
// each a `Slot` header and its payload, so that it can be walked. A large block has an extent of
// its own. Snapshots hold only payloads; a resume writes the rest anew.
//
// Under ASan all is poisoned but the `Extent` and live payloads, so a header is also a red zone.
// Only this folder, which ASan never instruments, may therefore touch a `Slot`.

#include <atomic>
#include <bit>
#include <cstdint>
#include <new>

#include "runtime/memory/area.hpp"

namespace perdure::detail {

class Heap;
struct Extent;

constexpr std::uint64_t slot_header_bytes = 16;
constexpr std::size_t default_alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
static_assert(slot_header_bytes % default_alignment == 0);
constexpr std::uint64_t max_shared_block_bytes = 256 * 1024;
constexpr std::uint64_t max_shared_extent_bytes = 4 * 1024 * 1024;

constexpr bool needs_own_extent(std::uint64_t size, std::uint64_t alignment) {
  return size > max_shared_block_bytes || alignment > page_bytes;
}

// Size classes go up by 16 bytes to 512, and then by four to each doubling.
constexpr unsigned even_class_count = 32;
constexpr std::uint64_t max_even_class_bytes = 16 * even_class_count;

constexpr unsigned size_class(std::uint64_t size) {
  const std::uint64_t last = size - (size != 0 ? 1 : 0);
  if (last < max_even_class_bytes) return static_cast<unsigned>(last / 16);
  const auto doublings = static_cast<unsigned>(std::bit_width(last / max_even_class_bytes)) - 1;
  return even_class_count + 4 * doublings + static_cast<unsigned>(last >> (doublings + 7) & 3);
}

constexpr std::uint64_t class_capacity(unsigned size_class) {
  if (size_class < even_class_count) return 16 * (std::uint64_t{size_class} + 1);
  const unsigned step = size_class - even_class_count;
  return std::uint64_t{5 + step % 4} << (step / 4 + 7);
}

constexpr unsigned size_class_count = size_class(max_shared_block_bytes) + 1;
static_assert(class_capacity(size_class_count - 1) == max_shared_block_bytes);
static_assert(class_capacity(size_class(513)) == 640 && class_capacity(size_class(1025)) == 1280);

struct Slot {
  /// While it is live, the return address of the allocating call. Otherwise, the next in its list.
  std::uint64_t link : 47;
  std::uint64_t live : 1;
  std::uint64_t alignment_log2 : 6;
  /// How many pages before this header its extent begins.
  std::uint64_t page : 10;
  std::uint32_t generation;
  /// While it is live, the size asked for; otherwise its capacity. Unused for a large block.
  std::uint32_t size : 30;
  /// 0 unless an eviction left it in doubt. Then 1, and one more for each search that has begun
  /// since one found it.
  std::uint32_t doubt : 2;

  static Slot& of(Address payload) { return *pointer_to<Slot>(payload - slot_header_bytes); }
  /// Writes the header of a free slot that fills `range`.
  static Slot& place(Range range, const Extent& extent);

  [[nodiscard]] Address payload() const { return address_of(this) + slot_header_bytes; }
  [[nodiscard]] Slot* next() const { return pointer_to<Slot>(link); }
  [[nodiscard]] Extent& extent() const {
    return *pointer_to<Extent>(align_down(address_of(this), page_bytes) - page * page_bytes);
  }
  /// The header and the payload, in a shared extent.
  [[nodiscard]] Range range() const {
    return {address_of(this), payload() + (live ? class_capacity(size_class(size)) : size)};
  }
  /// The size that a live block was asked for.
  [[nodiscard]] std::uint64_t block_size() const;

  void open(std::uint64_t block_size, std::uint64_t alignment, std::uint64_t block_generation,
            Address site) {
    link = site;
    live = 1;
    alignment_log2 = static_cast<unsigned>(std::countr_zero(alignment));
    generation = static_cast<std::uint32_t>(block_generation);
    size = static_cast<std::uint32_t>(block_size);
    doubt = 0;
    unpoison({payload(), payload() + block_size});
  }

  void close(std::uint64_t capacity) {
    live = 0;
    size = static_cast<std::uint32_t>(capacity);
    doubt = 0;
    poison({payload(), payload() + capacity});
  }
};
static_assert(sizeof(Slot) == slot_header_bytes);

struct alignas(slot_header_bytes) Extent {
  /// Null once its coroutine is gone and only escaped blocks keep it.
  std::atomic<Heap*> heap = nullptr;
  std::uint64_t owner_cookie = 0;
  std::uint64_t bytes = 0;
  /// Its neighbours in the heap's list.
  Extent* previous = nullptr;
  Extent* next = nullptr;
  /// Null in a shared extent.
  Slot* large_block = nullptr;
  std::uint64_t large_block_size = 0;
  /// Counted only while it has no heap.
  std::uint64_t escaped_count = 0;

  /// Writes the header of a new mapping.
  static Extent& place(Mapping mapping, std::uint64_t owner_cookie) {
    const Range range = mapping.release();
    add_leak_root(range);
    poison({range.begin + sizeof(Extent), range.end});
    return *new (pointer_to(range.begin))
        Extent{.owner_cookie = owner_cookie, .bytes = range.size()};
  }

  [[nodiscard]] Range range() const { return {address_of(this), address_of(this) + bytes}; }
  /// Where slots lie. The end is left over, so that one past a block is still inside the extent.
  [[nodiscard]] Range slots() const {
    return {address_of(this + 1), range().end - slot_header_bytes};
  }

  /// Calls `visit(slot)` for each live block, in address order.
  template <class Visit>
  void for_each_block(Visit&& visit) const {
    if (large_block != nullptr) {
      if (large_block->live) visit(*large_block);
      return;
    }
    for (Address at = slots().begin; at < slots().end;) {
      Slot& slot = *pointer_to<Slot>(at);
      at = slot.range().end;
      if (slot.live) visit(slot);
    }
  }

  [[nodiscard]] bool has_doubted_block() const {
    bool found = false;
    for_each_block([&](const Slot& block) { found = found || block.doubt != 0; });
    return found;
  }

  /// Joins each run of free slots in a shared extent into one, and calls `visit(slot)` for it.
  template <class Visit>
  void join_free_slots(Visit&& visit) const {
    Address free_from = slots().begin;
    const auto join_until = [&](Address end) {
      if (free_from < end) visit(Slot::place({free_from, end}, *this));
    };
    for_each_block([&](const Slot& block) {
      join_until(block.range().begin);
      free_from = block.range().end;
    });
    join_until(slots().end);
  }

  /// Ends the extent, this header included.
  void unmap() const {
    remove_leak_root(range());
    unpoison(range());
    const Mapping ended{range()};
  }
};

inline Slot& Slot::place(Range range, const Extent& extent) {
  Slot& slot = *pointer_to<Slot>(range.begin);
  slot = {.link = 0,
          .live = 0,
          .alignment_log2 = 0,
          .page = (range.begin - address_of(&extent)) / page_bytes,
          .generation = 0,
          .size = static_cast<std::uint32_t>(range.size() - slot_header_bytes),
          .doubt = 0};
  return slot;
}

inline std::uint64_t Slot::block_size() const {
  return extent().large_block != nullptr ? extent().large_block_size : size;
}

}  // namespace perdure::detail
