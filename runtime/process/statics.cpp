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
#include <mutex>
#include <utility>

#include "runtime/memory/context.hpp"
#include "runtime/outside/libraries/library_use.hpp"
#include "runtime/outside/variables/variable_use.hpp"
#include "snapshot/model/sanitizers.hpp"

extern "C" const char __executable_start[];
extern "C" const char _end[];

namespace perdure::detail {

namespace {

/// The initializers in the executable that have begun. Nothing is ever removed.
class BegunList {
 public:
  void add(const Initialization& initialization) {
    const Range executable{address_of(__executable_start), address_of(_end)};
    if (!executable.contains(initialization.flag) || is_retry(initialization.flag)) return;
    auto* node = new (std::nothrow) Node{initialization, head_.load(std::memory_order_relaxed)};
    if (node == nullptr) return;
    while (!head_.compare_exchange_weak(node->next, node, std::memory_order_release)) {
    }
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
    const Node* next;
  };

  [[nodiscard]] bool is_retry(Address flag) const {
    const Node* node = has_failures_ ? head_.load(std::memory_order_acquire) : nullptr;
    while (node != nullptr && node->initialization.flag != flag) node = node->next;
    return node != nullptr;
  }

  std::atomic<const Node*> head_ = nullptr;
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

}  // namespace

std::shared_ptr<const std::vector<Initialization>> completed_initializations() {
  const ProcessHeapScope process_heap;
  return begun.completed();
}

}  // namespace perdure::detail

using perdure::detail::address_of;
using perdure::detail::begun;
using perdure::detail::Gate;
using perdure::detail::gate_of;
using Kind = perdure::detail::Initialization::Kind;

namespace __cxxabiv1 {

extern "C" int __cxa_guard_acquire(__guard* guard) {
  if (!gate_of(guard).enter()) return 0;
  begun.add({Kind::guard, address_of(guard), address_of(__builtin_return_address(0))});
  return 1;
}

extern "C" void __cxa_guard_release(__guard* guard) noexcept {
  const Gate gate = gate_of(guard);
  gate.tell_tsan(__tsan_release);
  std::atomic_ref{*reinterpret_cast<char*>(guard)}.store(1, std::memory_order_release);
  gate.leave(true);
}

extern "C" void __cxa_guard_abort(__guard* guard) noexcept { gate_of(guard).leave(false); }

}  // namespace __cxxabiv1

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" int pthread_once(pthread_once_t* once, void (*initializer)()) {
  const Gate gate{*once, once};
  if (!gate.enter()) return 0;
  // `std::call_once` passes a proxy, and leaves the real function in a thread-local variable.
  const auto function = initializer == std::__once_proxy ? std::__once_call : initializer;
  begun.add({Kind::once, address_of(once), address_of(function)});
  try {
    initializer();
  } catch (...) {
    gate.leave(false);
    throw;
  }
  gate.leave(true);
  return 0;
}
