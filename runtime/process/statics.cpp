// One-time initialization: the C++ ABI's guards for function-local statics, and `pthread_once`,
// which is behind `std::call_once`. What they build belongs to the process, whichever coroutine
// gets there first, so these run the initializer on the process heap.

#include "runtime/process/statics.hpp"

#include <cxxabi.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "runtime/memory/context.hpp"
#include "runtime/outside/libraries/library_use.hpp"
#include "runtime/outside/variables/variable_use.hpp"
#include "snapshot/capture/safety/carried.hpp"
#include "snapshot/model/sanitizers.hpp"
#include "snapshot/program/code/exception_table.hpp"
#include "snapshot/program/elf/early_layout.hpp"

namespace perdure::detail {

namespace {

/// The executable's variables as they were before an initializer ran.
class EarlierData {
 public:
  /// Keeps nothing where that would take too long, or no snapshot can follow.
  void take(const EarlyLayout& layout) {
    constexpr std::uint64_t max_bytes = std::uint64_t{64} << 20;
    memory_ = {align_up(layout.data.begin, sizeof(Address)),
               align_up(layout.data.end, sizeof(Address))};
    const bool is_wanted = layout.has_fixed_address && memory_.size() <= max_bytes;
    // Most of a large segment is zero, and the pages of those words then stay untouched.
    words_.reset(is_wanted ? static_cast<std::uint64_t*>(std::calloc(memory_.size(), 1)) : nullptr);
    for (std::size_t i = 0; words_ && i < memory_.size() / sizeof(Address); ++i) {
      if (const std::uint64_t word = peek_word(address_at(i))) words_[i] = word;
    }
  }

  /// Gives up the copy. Returns null if there was none, or memory is short.
  std::shared_ptr<const std::vector<ChangedWord>> changes() noexcept try {
    const auto words = std::move(words_);
    if (!words) return nullptr;
    auto changes = std::make_shared<std::vector<ChangedWord>>();
    for (std::size_t i = 0; i < memory_.size() / sizeof(Address); ++i) {
      const std::uint64_t word = peek_word(address_at(i));
      if (word != words[i]) changes->push_back({address_at(i), words[i], word});
    }
    return changes;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

 private:
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };

  [[nodiscard]] Address address_at(std::size_t index) const {
    return memory_.begin + index * sizeof(Address);
  }

  Range memory_;
  std::unique_ptr<std::uint64_t[], Free> words_;
};

/// An address in the running coroutine's stack, or 0 on a thread's own.
Address coroutine_stack() {
  const Address frame = address_of(__builtin_frame_address(0));
  return coroutine_area().contains(frame) ? frame : 0;
}

/// The initializers in the executable that have begun. Nothing is ever removed.
class BegunList {
 public:
  // Only the caller that a flag's gate has let in may call these two.

  void add(const Initialization& initialization) {
    const EarlyLayout layout = early_layout();
    if (!layout.memory.contains(initialization.flag)) return;
    Node* node = has_failures_ ? find(initialization.flag) : nullptr;
    if (node == nullptr) {
      node = new (std::nothrow) Node{initialization, {}, head_.load(std::memory_order_relaxed)};
      if (node == nullptr) return;
      while (!head_.compare_exchange_weak(node->next, node, std::memory_order_release)) {
      }
    }
    node->initialization.code = initialization.code;
    node->initialization.stack = initialization.stack;
    if (initialization.stack != 0) node->earlier.take(layout);
  }

  /// For an initializer that a coroutine has run, before its flag is set.
  void note_changes(Address flag) noexcept {
    if (Node* node = find(flag)) node->initialization.changes = node->earlier.changes();
  }

  void note_failure() { has_failures_ = true; }

  /// An initializer is listed before it runs. So once all have completed, the answer stands until
  /// the list's head changes.
  [[nodiscard]] std::shared_ptr<const std::vector<Initialization>> completed() const {
    struct Answer {
      std::mutex mutex;
      std::shared_ptr<const std::vector<Initialization>> list;
      const Node* stands_for = nullptr;
    };
    static Answer& answer = *new Answer;
    const std::lock_guard lock{answer.mutex};
    const Node* const head = head_.load(std::memory_order_acquire);
    if (answer.list != nullptr && answer.stands_for == head) return answer.list;

    std::vector<Initialization> list;
    bool has_all = true;
    for (const Node* node = head; node != nullptr; node = node->next) {
      if (node->initialization.is_complete()) {
        list.push_back(node->initialization);
      } else {
        has_all = false;
      }
    }
    answer.list = std::make_shared<const std::vector<Initialization>>(std::move(list));
    answer.stands_for = has_all ? head : nullptr;
    return answer.list;
  }

 private:
  struct Node {
    Initialization initialization;
    EarlierData earlier;
    Node* next;
  };

  [[nodiscard]] Node* find(Address flag) const {
    Node* node = head_.load(std::memory_order_acquire);
    while (node != nullptr && node->initialization.flag != flag) node = node->next;
    return node;
  }

  std::atomic<Node*> head_ = nullptr;
  std::atomic<bool> has_failures_ = false;
};

constinit BegunList begun;

/// Raised in the child of a fork, which takes over initializers that other threads had begun.
constinit std::atomic<int> fork_count = 0;

[[gnu::constructor]] void count_forks() {
  ::pthread_atfork(nullptr, nullptr, [] { ++fork_count; });
}

/// Lets one caller at a time try an initializer, until one succeeds.
class Gate {
 public:
  /// `word` starts as zero. `flag` is the address that other threads' checks read.
  Gate(int& word, void* flag) : word_(word), flag_(flag) {}

  /// Returns true if the caller must now run the initializer and `leave`.
  [[nodiscard]] bool enter() const {
    const std::atomic_ref word{word_};
    const bool is_outermost =
        memory_context.initializers == 0 && word.load(std::memory_order_acquire) != done;
    if (is_outermost) before_initializer();
    for (int seen = word.load(std::memory_order_acquire); seen != done;) {
      const int mine = running | fork_count.load(std::memory_order_relaxed) << fork_shift;
      if ((seen & ~awaited) != mine) {
        if (!word.compare_exchange_weak(seen, mine, std::memory_order_acquire)) continue;
        tell_tsan(__tsan_acquire);
        if (memory_context.initializers++ == 0) {
          memory_context.heap_after_initializers = std::exchange(memory_context.heap, nullptr);
          LibraryUse::before_initializer(word_);
        }
        return true;
      }
      if (word.compare_exchange_weak(seen, mine | awaited, std::memory_order_acquire)) {
        futex(FUTEX_WAIT_PRIVATE, mine | awaited);
        seen = word.load(std::memory_order_acquire);
      }
    }
    tell_tsan(__tsan_acquire);
    if (is_outermost) after_initializer();
    return false;
  }

  void leave(bool completed) const {
    if (!completed) begun.note_failure();
    if (--memory_context.initializers == 0) {
      LibraryUse::after_initializer();
      memory_context.heap = std::exchange(memory_context.heap_after_initializers, nullptr);
    }
    tell_tsan(__tsan_release);
    const int before =
        std::atomic_ref{word_}.exchange(completed ? done : 0, std::memory_order_release);
    if ((before & awaited) != 0) futex(FUTEX_WAKE_PRIVATE, INT_MAX);
    if (memory_context.initializers == 0) after_initializer();
  }

  void tell_tsan(void (*annotation)(void*)) const {
    if (annotation != nullptr) annotation(flag_);
  }

 private:
  static constexpr int running = 1;
  static constexpr int done = 2;
  static constexpr int awaited = 4;
  static constexpr int fork_shift = 3;

  void futex(int operation, int value) const {
    const int before = errno;
    ::syscall(SYS_futex, &word_, operation, value, nullptr);
    errno = before;
  }

  int& word_;
  void* flag_;
};

/// Compiled code reads a guard's first byte. Its second half is free for the gate.
Gate gate_of(__cxxabiv1::__guard* guard) { return {reinterpret_cast<int*>(guard)[1], guard}; }

/// `std::call_once` passes a proxy, and leaves the real function in a thread-local variable. If it
/// was given a plain function, then that one only calls the first word of its closure.
Address function_behind(void (*initializer)()) {
  if (initializer != std::__once_proxy) return address_of(initializer);
  const Address callable = peek_word(address_of(std::__once_callable));
  const auto table =
      early_layout().memory.contains(callable) ? exception_table_at(callable) : std::nullopt;
  return table && table->code.begin == callable ? callable : address_of(std::__once_call);
}

void release_guard(__cxxabiv1::__guard* guard) {
  const Gate gate = gate_of(guard);
  gate.tell_tsan(__tsan_release);
  std::atomic_ref{*reinterpret_cast<char*>(guard)}.store(1, std::memory_order_release);
  gate.leave(true);
}

}  // namespace

void adopt_initialization(const CarriedStatic& carried, Address stack) {
  Initialization initialization = carried.initialization;
  if (initialization.is_complete() || !has_room_for(carried)) return;
  const bool is_once = initialization.kind == Initialization::Kind::once;
  auto* const guard = pointer_to<__cxxabiv1::__guard>(initialization.flag);
  const Gate gate = is_once ? Gate{*pointer_to<int>(initialization.flag), guard} : gate_of(guard);
  if (!gate.enter()) return;
  initialization.stack = stack;
  begun.add(initialization);
  for (const CarriedStatic::Piece& piece : carried.pieces) {
    piece.bytes.copy(pointer_to<char>(piece.address), piece.bytes.size());
  }
  begun.note_changes(initialization.flag);
  if (is_once) {
    gate.leave(true);
  } else {
    release_guard(guard);
  }
}

std::shared_ptr<const std::vector<Initialization>> completed_initializations() {
  const ProcessHeapScope process_heap;
  return begun.completed();
}

}  // namespace perdure::detail

using perdure::detail::address_of;
using perdure::detail::begun;
using perdure::detail::coroutine_stack;
using perdure::detail::Gate;
using perdure::detail::gate_of;
using Kind = perdure::detail::Initialization::Kind;

namespace __cxxabiv1 {

extern "C" int __cxa_guard_acquire(__guard* guard) {
  if (!gate_of(guard).enter()) return 0;
  begun.add(
      {Kind::guard, address_of(guard), address_of(__builtin_return_address(0)), coroutine_stack()});
  return 1;
}

extern "C" void __cxa_guard_release(__guard* guard) noexcept {
  if (coroutine_stack() != 0) begun.note_changes(address_of(guard));
  perdure::detail::release_guard(guard);
}

extern "C" void __cxa_guard_abort(__guard* guard) noexcept { gate_of(guard).leave(false); }

}  // namespace __cxxabiv1

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" int pthread_once(pthread_once_t* once, void (*initializer)()) {
  const Gate gate{*once, once};
  if (!gate.enter()) return 0;
  begun.add({Kind::once, address_of(once), perdure::detail::function_behind(initializer),
             coroutine_stack()});
  try {
    initializer();
  } catch (...) {
    gate.leave(false);
    throw;
  }
  if (coroutine_stack() != 0) begun.note_changes(address_of(once));
  gate.leave(true);
  return 0;
}
