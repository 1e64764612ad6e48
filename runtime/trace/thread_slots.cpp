#include "runtime/trace/thread_slots.hpp"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <memory>
#include <new>
#include <thread>

#include "runtime/memory/observers.hpp"

namespace perdure::detail {
namespace {

constinit std::atomic<ThreadSlot*> slots{nullptr};

/// A key's destructor runs after those of `thread_local` objects, which may still record events.
constinit std::optional<pthread_key_t> exit_key;

ThreadSlot* reuse_slot() {
  ThreadSlot* slot = slots;
  while (slot != nullptr && (slot->taken || slot->taken.exchange(true))) slot = slot->next;
  return slot;
}

ThreadSlot* add_slot() {
  auto* slot = new (std::nothrow) ThreadSlot;
  if (slot == nullptr) return nullptr;
  while (!slots.compare_exchange_weak(slot->next, slot)) {
  }
  return slot;
}

void give_slot_back(void* /*the key's value*/) {
  if (ThreadSlot* slot = std::exchange(thread_slot, nullptr)) slot->taken = false;
}

/// Returns once every store that another thread made before the call can be seen.
void wait_for_stores_of_all_threads() {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) return;
  // A sandbox forbids the call. A processor keeps a store to itself for microseconds at most.
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
}

}  // namespace

void prepare_thread_slots() noexcept {
  if (pthread_key_t key{}; pthread_key_create(&key, give_slot_back) == 0) exit_key = key;
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

[[gnu::noinline]] void take_thread_slot() noexcept {
  const UnobservedScope unobserved;
  thread_slot = reuse_slot();
  if (thread_slot == nullptr) thread_slot = add_slot();
  if (thread_slot == nullptr) return;
  thread_slot->thread_id = 0;
  if (exit_key) pthread_setspecific(*exit_key, thread_slot);
}

void close_thread_tracefiles(
    const std::function<void(const TracefileWriter&)>& before_closing) noexcept {
  wait_for_stores_of_all_threads();
  for (ThreadSlot* slot = slots; slot != nullptr; slot = slot->next) {
    while (slot->writing) std::this_thread::sleep_for(std::chrono::microseconds{50});
    if (slot->tracefile) before_closing(*slot->tracefile);
    slot->tracefile.reset();
  }
}

void forget_thread_slots() noexcept {
  thread_slot = nullptr;
  for (ThreadSlot* slot = slots; slot != nullptr; slot = slot->next) {
    // Without destroying the writer, whose mapping the child does not have.
    std::construct_at(&slot->tracefile);
    slot->writing = false;
    slot->taken = false;
  }
}

}  // namespace perdure::detail
