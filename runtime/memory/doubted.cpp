#include "runtime/memory/doubted.hpp"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <vector>

#include "runtime/memory/escaped.hpp"
#include "runtime/memory/pointer_search.hpp"
#include "runtime/memory/step_blocks.hpp"

namespace perdure::detail {

namespace {

/// A search reads the whole process, so the next waits until a quarter as much is doubted, within
/// these bounds. The upper one keeps the extents far below `vm.max_map_count`.
constexpr std::uint64_t least_doubted_bytes = std::uint64_t{32} << 20;
constexpr std::uint64_t most_doubted_bytes = std::uint64_t{1} << 30;

/// A search cannot see a pointer that another thread has only in a register. So a block is freed
/// when two in a row, this far apart, have missed it.
constexpr std::chrono::milliseconds time_between_searches{20};
constexpr unsigned doubt_after_two_searches = 3;

// `escape_mutex` guards these.
constinit std::uint64_t newly_doubted_bytes = 0;
constinit std::uint64_t bytes_worth_a_search = least_doubted_bytes;
constinit bool is_collecting = false;

[[gnu::constructor]] void let_forks_collect() {
  ::pthread_atfork(nullptr, nullptr, [] { is_collecting = false; });
}

std::vector<Extent*> doubted_extents() {
  std::vector<Extent*> extents;
  std::ranges::copy_if(escaped_extents(), std::back_inserter(extents), &Extent::has_doubted_block);
  return extents;
}

void search_and_free(std::unique_lock<std::mutex>& lock) {
  const std::vector<Extent*> searched = doubted_extents();
  for (const Extent* extent : searched) {
    extent->for_each_block([](Slot& block) { block.doubt += block.doubt != 0 ? 1 : 0; });
  }
  PointerSearch search{searched};
  lock.unlock();
  const std::uint64_t bytes_read = search.wait();
  lock.lock();

  bytes_worth_a_search = std::clamp(bytes_read / 4, least_doubted_bytes, most_doubted_bytes);
  // A resume meanwhile has set its blocks' counts back, so the result does not apply to them.
  for (Extent* extent : searched) {
    if (!escaped_extents().contains(extent)) continue;
    const std::uint64_t count_before = extent->escaped_count;
    extent->for_each_block([&](Slot& block) {
      if (block.doubt <= 1) return;
      if (!search.missed(block)) {
        block.doubt = 1;
      } else if (block.doubt == doubt_after_two_searches) {
        close_escaped(block);
      }
    });
    if (extent->escaped_count != count_before) trim_escaped(*extent);
  }
}

void collect() noexcept {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  std::unique_lock lock{escape_mutex};
  try {
    while (newly_doubted_bytes >= bytes_worth_a_search) {
      newly_doubted_bytes = 0;
      search_and_free(lock);
      lock.unlock();
      std::this_thread::sleep_for(time_between_searches);
      lock.lock();
      search_and_free(lock);
    }
  } catch (const std::bad_alloc&) {
    // The blocks stay until the next time.
  }
  is_collecting = false;
}

}  // namespace

void count_doubted(std::uint64_t bytes) noexcept {
  newly_doubted_bytes += bytes;
  // A sanitizer's shadow is too large to read, and its runtime must hear of a new process.
  if (is_collecting || newly_doubted_bytes < bytes_worth_a_search || sanitized()) return;
  const RuntimeWorkScope runtime_work;
  try {
    std::thread{collect}.detach();
    is_collecting = true;
  } catch (const std::exception&) {
    // The next eviction tries again.
  }
}

void discount_doubted(std::uint64_t bytes) noexcept {
  newly_doubted_bytes -= std::min(bytes, newly_doubted_bytes);
}

}  // namespace perdure::detail
