#pragma once

// Who took each block of the process heap. There is one byte for every 16 of that heap, so a mark
// needs no lock and no call of the C library.

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

enum class BlockMark : std::uint8_t {
  none,
  /// The executable took it. These are marked only while `marks_all_blocks`.
  executable,
  /// A shared library took it, in a call from a coroutine's own code.
  library_for_coroutine,
  /// A shared library took it at any other time.
  library_for_process,
};

class BlockMarks {
 public:
  /// A marked block must be aligned to this, and so at least this large.
  static constexpr std::uint64_t granule_bytes = 16;

  [[nodiscard]] BlockMark at(Address block) {
    const Byte* byte = find(block, false);
    return byte == nullptr ? BlockMark::none : byte->load(std::memory_order_relaxed);
  }

  void set(Address block, BlockMark mark) {
    if (Byte* byte = find(block, mark != BlockMark::none))
      byte->store(mark, std::memory_order_relaxed);
  }

  /// Whether there was no memory for some mark.
  [[nodiscard]] bool has_lost_any() const { return has_lost_any_.load(); }

 private:
  using Byte = std::atomic<BlockMark>;
  using Leaf = std::atomic<Byte*>;
  static constexpr std::uint64_t leaf_span = std::uint64_t{1} << 27;
  static constexpr std::uint64_t leaf_count = (std::uint64_t{1} << 47) / leaf_span;

  template <class Entry>
  Entry* table_in(std::atomic<Entry*>& slot, std::uint64_t count, bool makes) {
    Entry* table = slot.load(std::memory_order_acquire);
    if (table != nullptr || !makes) return table;
    void* made = ::mmap(nullptr, count * sizeof(Entry), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made == MAP_FAILED) {
      has_lost_any_ = true;
      return nullptr;
    }
    if (slot.compare_exchange_strong(table, static_cast<Entry*>(made)))
      return static_cast<Entry*>(made);
    ::munmap(made, count * sizeof(Entry));
    return table;
  }

  Byte* find(Address block, bool makes) {
    if (block == 0 || block % granule_bytes != 0 || block / leaf_span >= leaf_count) return nullptr;
    Leaf* leaves = table_in(leaves_, leaf_count, makes);
    if (leaves == nullptr) return nullptr;
    Byte* bytes = table_in(leaves[block / leaf_span], leaf_span / granule_bytes, makes);
    return bytes == nullptr ? nullptr : &bytes[block % leaf_span / granule_bytes];
  }

  std::atomic<Leaf*> leaves_ = nullptr;
  std::atomic<bool> has_lost_any_ = false;
};

inline constinit BlockMarks block_marks;

/// `malloc` is neither glibc's nor a sanitizer's, so nothing but a mark tells where a block starts.
inline constinit bool marks_all_blocks = false;

/// The executable's memory. These two are set before any constructor runs.
inline constinit Range executable_memory;

/// What to ask `malloc` for, so that the block can be marked.
inline std::size_t markable_size(std::size_t size) {
  return marks_all_blocks && size < BlockMarks::granule_bytes ? BlockMarks::granule_bytes : size;
}

/// For what `operator new`, called at `site`, has taken from the process heap.
inline void* mark_new_block(void* block, Address site) {
  if (site != 0 && executable_memory.size() != 0 && !executable_memory.contains(site)) {
    block_marks.set(address_of(block), BlockMark::library_for_process);
  } else if (marks_all_blocks) {
    block_marks.set(address_of(block), BlockMark::executable);
  }
  return block;
}

}  // namespace perdure::detail
