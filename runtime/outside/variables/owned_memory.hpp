#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/outside/variables/watch_list.hpp"
#include "snapshot/arch/memory.hpp"

namespace perdure::detail {

class Heap;

/// Whether the bounds of a block from `malloc` can be told. If not, a variable that leads to one
/// counts as changed.
bool has_readable_malloc();

/// One walk over a watched variable and the blocks that it leads to. Any word may be a pointer, and
/// other threads may free blocks meanwhile, so all but the variable itself is read through the
/// kernel.
class OwnedMemory {
 public:
  /// `thread_block` is where the `thread_local`s begin, or 0 for the calling thread's.
  OwnedMemory(Program& program, const VariableMap& map, const Watch& watch,
              Address thread_block = 0);
  ~OwnedMemory();
  OwnedMemory(const OwnedMemory&) = delete;
  OwnedMemory& operator=(const OwnedMemory&) = delete;

  /// Where the calling thread's `thread_local`s begin.
  static Address own_thread_block(const Program& program);

  struct Digest {
    /// It is 0 for a variable of zeros.
    std::uint64_t hash = 0;
    /// Roughly in processor cycles.
    std::uint64_t cost = 0;
  };
  /// What changes as the coroutine runs, and only a stale word would lead to. If the coroutine has
  /// given a variable one of its own blocks, then that variable has changed already.
  struct LeftOut {
    std::array<Address, 2> blocks;
    const Heap* heap;
  };
  /// It covers several hundred megabytes.
  static constexpr std::uint64_t full_budget = 2'000'000'000;
  /// It covers about 30 pages.
  static constexpr std::uint64_t small_budget = 300'000;
  /// A walk that cannot go on, or would cost more than `budget`, gives a hash that no other has, or
  /// if it `may_cut_short`, that of the nearest blocks.
  Digest digest(const LeftOut& left_out = {}, std::uint64_t budget = full_budget,
                bool may_cut_short = false);

  /// Adds the words that point into the executable, but for the variable itself, as far as a short
  /// walk goes. Returns the cost.
  std::uint64_t add_targets(std::vector<Address>& words);

 private:
  using Page = std::array<std::uint64_t, page_bytes / sizeof(std::uint64_t)>;
  /// A pointer and the two words after it, which may be the rest of a vector.
  using Triple = std::array<std::uint64_t, 3>;
  struct Block {
    Range range;
    unsigned depth = 0;
  };
  /// Only a walk that leaves the variable needs this.
  struct Scratch {
    Scratch(std::byte* buffer, std::size_t bytes)
        : memory(buffer, bytes, std::pmr::new_delete_resource()) {}

    /// A stale word may lead to any free block of the heap, which the walk must then not change.
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::deque<Block> pending{&memory};
    std::pmr::unordered_set<Address> seen{&memory};
    std::pmr::unordered_map<Address, Page*> pages{&memory};
    std::pmr::vector<Page*> spare_pages{&memory};
    /// A copy of the part of a block that is being visited, since following it may evict its page.
    Page words;
  };

  template <class Visit>
  void walk(std::uint64_t most_cost, Visit visit);
  void follow_start_of(Address end_word);
  Triple words_from(Address address);
  void follow(const Triple& words, unsigned depth);
  [[nodiscard]] bool is_left_out(Range block) const;
  /// Returns whether `pointer` is to a logger.
  bool follow_logger(Address pointer, unsigned depth);
  Range block_at(Address pointer);
  Range coroutine_block_at(Address pointer);
  Range malloc_block_at(Address pointer);
  std::uint64_t variable_word(Address address);
  /// For an aligned address. It is 0 where there is no memory.
  std::uint64_t word_at(Address address);
  const Page* page_at(Address address);

  const Program& program_;
  const VariableMap& map_;
  const Watch& watch_;
  /// What turns the variable's addresses into this process's.
  Address shift_ = 0;
  bool is_of_other_thread_ = false;
  LeftOut left_out_{};
  Range last_block_;
  std::uint64_t cost_ = 0;
  /// It has met memory that it could not read, or whose end it could not tell.
  bool is_blind_ = false;
  /// The code writes through the pointer that is being followed.
  bool is_written_through_ = false;
  /// It lies in the thread's scratch memory, and not on a coroutine's small stack.
  Scratch* scratch_ = nullptr;
};

}  // namespace perdure::detail
