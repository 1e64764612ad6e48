#include "gpu/common/host.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <new>
#include <thread>
#include <vector>

#include "schema/base/prefault.hpp"

namespace perdure::detail {

unsigned thread_limit(unsigned max_threads) {
  if (max_threads != 0) return max_threads;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

void for_each_chunk(std::size_t count, std::size_t chunk_size, unsigned threads,
                    const ChunkWork& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_chunks = [&](unsigned thread) {
    for (std::size_t begin; (begin = next.fetch_add(chunk_size)) < count;) {
      work(thread, begin, std::min(begin + chunk_size, count));
    }
  };
  std::vector<std::future<void>> helpers;
  for (unsigned thread = 1; thread < threads && thread * chunk_size < count; ++thread) {
    // Where the system refuses a thread, this policy leaves its chunks to the others.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, take_chunks, thread));
  }
  take_chunks(0);
  for (auto& helper : helpers) helper.get();
}

std::shared_ptr<void> map_zeroed(std::size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint.
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

void prefault(std::span<std::byte> memory, unsigned threads) {
  const auto page_bytes = static_cast<std::size_t>(getpagesize());
  constexpr std::size_t chunk_bytes = 2 << 20;
  if (memory.size() < chunk_bytes) return;
  const auto pages = memory.subspan(-reinterpret_cast<std::uintptr_t>(memory.data()) % page_bytes);
  madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
  for_each_chunk(pages.size(), chunk_bytes, threads, [&](unsigned, auto begin, auto end) {
    prefault(pages.subspan(begin, end - begin));
  });
}

}  // namespace perdure::detail
