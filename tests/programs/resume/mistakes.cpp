// Coroutines that go wrong after a resume, in ways that a sanitizer must report.

#include <array>
#include <atomic>
#include <memory>
#include <thread>

#include "resume/workload.hpp"

namespace {

/// The compiler must neither see a mistake, nor drop it.
template <class T>
T unforeseen(T value) {
  const volatile T copy = value;
  return copy;
}

[[gnu::noinline]] void write_to(char* bytes, std::ptrdiff_t index) {
  *static_cast<volatile char*>(unforeseen(bytes) + unforeseen(index)) = 1;
}

void write_to_block(Yield& yield, std::size_t size, std::ptrdiff_t index) {
  const auto block = std::make_unique<char[]>(size);
  const auto neighbour = std::make_unique<char[]>(size);
  yield("");
  write_to(neighbour.get(), 0);
  write_to(block.get(), index);
}

void write_after_free(Yield& yield, std::size_t size) {
  auto block = std::make_unique<char[]>(size);
  char* stale = unforeseen(block.get());
  yield("");
  block.reset();
  block = std::make_unique<char[]>(size);
  write_to(block.get(), 0);
  write_to(stale, 0);
}

[[gnu::noinline]] void write_past_a_local() {
  std::array<char, 8> local{};
  write_to(local.data(), local.size());
}

}  // namespace

WORKLOAD(mistake_past_the_end) { write_to_block(yield, 21, 21); }
WORKLOAD(mistake_past_a_full_slot) { write_to_block(yield, 32, 32); }
WORKLOAD(mistake_before_the_start) { write_to_block(yield, 32, -1); }
WORKLOAD(mistake_past_a_large_block) { write_to_block(yield, 1 << 20, 1 << 20); }
WORKLOAD(mistake_after_free) { write_after_free(yield, 40); }
WORKLOAD(mistake_after_a_large_free) { write_after_free(yield, 1 << 20); }

WORKLOAD(mistake_past_a_local) {
  yield("");
  write_past_a_local();
}

WORKLOAD(mistake_race) {
  const auto word = std::make_unique<char[]>(8);
  yield("");
  // It orders the two writes in time, but TSan takes no relaxed atomic for synchronization.
  std::atomic<bool> written = false;
  const std::jthread other{[&] {
    write_to(word.get(), 0);
    written.store(true, std::memory_order_relaxed);
  }};
  while (!written.load(std::memory_order_relaxed)) std::this_thread::yield();
  write_to(word.get(), 0);
}
