#pragma once

#include <cstdint>
#include <vector>

#include "runtime/outside/variables/owned_memory.hpp"

namespace perdure::detail {

/// Learns which of its watched variables one coroutine changes, by comparing them before and after
/// it runs. So what others change in between is not laid to it.
///
/// That is kept to a small part of the coroutine's time. Where it would cost more, one comparison
/// spans several stretches, and whatever changed meanwhile counts as the coroutine's doing.
class Watcher {
 public:
  struct State {
    /// The digest at the last look.
    std::uint64_t seen = 0;
    /// The digest before the coroutine first changed it.
    std::uint64_t original = 0;
    bool is_changed = false;
    /// It was changed before a snapshot that was not checked.
    bool is_lost = false;
  };

  Watcher(Program& program, const WatchList& list);

  void set_heap(const Heap& heap) { heap_ = &heap; }
  /// Tasks are many and short, so they look only at the nearest part of a large variable.
  void set_task() { is_task_ = true; }
  void enter() noexcept;
  void leave() noexcept;
  /// Brings `states` up to date. The coroutine is not running.
  void settle();

  /// Whether a comparison is under way, as between stretches that share one.
  [[nodiscard]] bool is_open() const { return is_open_; }
  /// Whether the last comparison spanned several stretches, so that the coroutine may have called
  /// functions that were stored between them.
  [[nodiscard]] bool has_spanned_stretches() const { return has_looked() && !spans_one_stretch_; }
  /// What the variables that may hold its callees point to now.
  std::vector<Address> targets_of_holders();
  /// Goes on with another list, while the coroutine is not running. If it `may_have_run` the new
  /// code already, then what that writes counts as lost.
  void change_list(const WatchList& list, bool may_have_run);

  /// One for each watch.
  [[nodiscard]] std::vector<State>& states() { return states_; }
  /// Whether the coroutine has run, so that each `seen` is set.
  [[nodiscard]] bool has_looked() const { return thread_block_ != 0; }

 private:
  friend void before_initializer() noexcept;
  friend void after_initializer() noexcept;

  void open();
  void close();
  bool earns_credit();
  [[nodiscard]] OwnedMemory::Digest look_at(const Watch& watch);

  Program& program_;
  const WatchList* list_;
  std::vector<State> states_;
  /// The coroutine's own.
  const Heap* heap_ = nullptr;
  /// That of the coroutine that runs this one.
  Watcher* outer_ = nullptr;
  /// The coroutine may have run since the last look.
  bool is_open_ = false;
  /// Since it was last settled.
  bool has_run_ = false;
  bool spans_one_stretch_ = false;
  Address thread_block_ = 0;
  std::uint64_t initializers_at_opening_ = 0;

  bool is_task_ = false;
  /// Otherwise a large variable counts as changed.
  bool looks_far_;
  /// What is left for this round of looks. A library's variables may each lead to all of its heap.
  std::uint64_t budget_ = 0;
  /// The processor cycles that it may spend on looking.
  std::int64_t credit_;
  /// How many more stretches end before it reads the clock again.
  unsigned unclocked_ = 0;
};

}  // namespace perdure::detail
