#pragma once

#include <perdure/coroutine.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/coroutine/stack.hpp"
#include "runtime/coroutine/thread_state.hpp"
#include "runtime/memory/context.hpp"
#include "runtime/memory/heap.hpp"
#include "runtime/outside/footprint.hpp"
#include "runtime/process/holdings.hpp"
#include "runtime/trace/events.hpp"
#include "snapshot/capture/safety/traps.hpp"

namespace perdure::detail {

class SavedState;

/// How a snapshot's memory comes back.
struct Revival {
  std::uint64_t generation = 0;
  /// Takes back the blocks that `abandon` left in this process, if they are as they were saved.
  bool adopts_escaped = false;
};

/// Throws `Errc::invalid_argument` unless it is as `CoroutineOptions` says.
void check_stack_bytes(std::size_t stack_bytes);

/// The runtime's side of one resident coroutine. It lies at the top of the coroutine's own stack
/// mapping, and is not saved but built anew at the same address. So the runtime's frames on that
/// stack can point to it, and need no pointer into the process.
///
///   guard | unused | live frames | body (the root) | Fiber
class Fiber {
 public:
  enum class State : std::uint8_t { suspended, running, finished };

  static FiberPtr create(const CoroutineOptions& options, std::size_t body_bytes,
                         std::size_t body_alignment, Owner owner);
  /// Puts a snapshot's memory back. The caller has checked its build and its types.
  static FiberPtr restore(const SavedState& saved, const ResumeOptions& options,
                          const Revival& revival);
  /// Destroys the body, unless it was abandoned, but does not unwind the stack.
  static void destroy(Fiber* fiber) noexcept;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Owner owner() const { return heap_.owner(); }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const Stack& stack() const { return stack_; }
  [[nodiscard]] std::uint64_t stack_bytes() const { return root_.begin - stack_.guard().end; }
  [[nodiscard]] Range root() const { return root_; }
  [[nodiscard]] BodyBase* body() const { return body_; }
  [[nodiscard]] Holdings& holdings() { return holdings_; }
  [[nodiscard]] const Traps& traps() const { return traps_; }
  /// Whether `object` is part of its body, which it must have.
  [[nodiscard]] bool has_in_body(const void* object) const {
    return address_of(body_) <= address_of(object) && address_of(object) < address_of(this);
  }
  /// Whether `address` is in its stack or its heap.
  [[nodiscard]] bool holds(Address address) const {
    return stack_.range().contains(address) || heap_.extent_at(address).size() != 0;
  }
  /// While it is suspended: its live stack or the extent of its heap, whichever has `address`, or
  /// an empty range. All of that is mapped.
  [[nodiscard]] Range region_at(Address address) const {
    const Range live_stack{address_of(other_side_), root_.end};
    return live_stack.contains(address) ? live_stack : heap_.extent_at(address);
  }
  /// The live stack and the live blocks, while it is suspended.
  [[nodiscard]] std::uint64_t used_bytes() const {
    return root_.end - address_of(other_side_) + heap_.used_bytes();
  }

  /// If a coroutine is making this one on its own heap, notes that it holds this one.
  void note_holder(Address site);
  void start(BodyBase& body);

  [[nodiscard]] bool is_on_this_thread() const { return thread_id_ == this_thread.id; }
  [[nodiscard]] bool has_thread() const { return thread_id_ != no_thread; }
  /// Makes this thread the coroutine's own.
  void move_to_this_thread();

  /// Runs the suspended body, on its own thread. Returns true if it yielded, and false if it ended.
  bool run();
  /// As `run`, but every yield now throws `Stopped`, so the body ends.
  void unwind();
  /// The body's side of a yield.
  void suspend();

  void on_own_heap(HeapTask task);
  /// As `Footprint::receive`.
  void note_sent(Range value);

  /// The suspended coroutine as plain memory, but for its signature and its external objects.
  Image image();
  /// What it has changed of its process and may read again, as `Image::offences` has it.
  [[nodiscard]] std::vector<std::string> offences();
  /// Forgets the suspended body, running none of its code, and frees the blocks that are its alone.
  /// The caller knows that of those at `owned`. The others will escape. Only `destroy` may follow.
  void abandon(std::span<const Address> owned = {});

 private:
  static constexpr std::uint64_t no_thread = UINT64_MAX;

  Fiber(Stack stack, Range root, std::string name, Owner owner, std::uint64_t heap_limit);
  ~Fiber() = default;
  static FiberPtr place(Stack stack, Range root, std::string name, Owner owner,
                        std::uint64_t heap_limit);
  /// Where the Fiber of a stack mapping lies.
  static Address location(Range mapping);

  Image memory_image();

  void switch_to_body();
  [[noreturn]] static void entry(void* fiber);
  void meet_stop();
  [[noreturn]] void leave_for_ever();

  /// Boost.Context's frame on the side that is not running: the body's while suspended, and
  /// otherwise its caller's.
  void* other_side_ = nullptr;
  BodyBase* body_ = nullptr;
  MemoryContext memory_;
  State state_ = State::suspended;
  bool stopping_ = false;
  bool abandoned_ = false;
  std::uint32_t stops_met_ = 0;
  std::uint64_t thread_id_ = no_thread;
  /// The address of `errno` that the stack may hold.
  Address errno_address_ = 0;

  Stack stack_;
  Range root_;
  std::string name_;
  Holdings holdings_;
  Footprint footprint_;
  Traps traps_;
  Heap heap_;
};

}  // namespace perdure::detail
