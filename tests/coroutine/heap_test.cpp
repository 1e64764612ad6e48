#include <sys/mman.h>

#include <perdure/coroutine.hpp>
#include <perdure/heap.hpp>

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

/// What `function` returns when it is a coroutine's body.
template <class Function>
auto inside(const Function& function, const CoroutineOptions& options = {}) {
  Coroutine<void, void, decltype(function())> coroutine{options,
                                                        [&](Yield<void>&) { return function(); }};
  coroutine.next();
  return coroutine.result();
}

std::uintptr_t number(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

bool is_mapped(std::uintptr_t address) {
  return ::msync(reinterpret_cast<void*>(address / 4096 * 4096), 1, MS_ASYNC) == 0;
}

TEST_CASE("every form of new and delete uses the coroutine's heap") {
  const int right = inside([] {
    constexpr std::align_val_t wide{128};
    int count = 0;
    const auto checked = [&](void* block, std::size_t alignment) {
      count += owner_of(block) == current_owner() && number(block) % alignment == 0 ? 1 : 0;
      return block;
    };
    ::operator delete(checked(::operator new(0), 16));
    ::operator delete[](checked(::operator new[](1), 16));
    ::operator delete(checked(::operator new(24, std::nothrow), 16), std::nothrow);
    ::operator delete[](checked(::operator new[](24, std::nothrow), 16), std::nothrow);
    ::operator delete(checked(::operator new(24, wide), 128), wide);
    ::operator delete[](checked(::operator new[](24, wide), 128), wide);
    ::operator delete(checked(::operator new(24, wide, std::nothrow), 128), wide, std::nothrow);
    ::operator delete[](checked(::operator new[](24, wide, std::nothrow), 128), wide, std::nothrow);
    return current_owner().cookie != 0 ? count : 0;
  });
  CHECK(right == 8);
  CHECK(escaped_blocks().empty());
}

TEST_CASE("blocks of any size and alignment never overlap") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  CAPTURE(seed);
  const int faults = inside([&] {
    struct Held {
      unsigned char* bytes;
      std::size_t size;
      std::align_val_t alignment;
    };
    std::mt19937 random{seed};
    std::vector<Held> held;
    int count = 0;
    const auto free_one = [&] {
      std::swap(held[random() % held.size()], held.back());
      const Held block = held.back();
      held.pop_back();
      const bool is_intact =
          block.size == 0 || (block.bytes[0] == block.size % 251 &&
                              std::memcmp(block.bytes, block.bytes + 1, block.size - 1) == 0);
      count += is_intact ? 0 : 1;
      ::operator delete(block.bytes, block.alignment);
    };
    for (int phase = 0; phase < 20; ++phase) {
      const unsigned size_bits = 4 + random() % 17;
      for (int i = 0; i < (size_bits < 12 ? 4000 : 100); ++i) {
        const std::size_t size = random() % (1U << size_bits);
        const std::size_t alignment = random() % 8 == 0 ? 16U << random() % 11 : 16;
        void* bytes = ::operator new (size, std::align_val_t{alignment});
        count += number(bytes) % alignment == 0 ? 0 : 1;
        std::memset(bytes, static_cast<int>(size % 251), size);
        held.push_back({static_cast<unsigned char*>(bytes), size, std::align_val_t{alignment}});
        if (random() % 3 == 0) free_one();
      }
      for (const std::size_t kept = random() % 200; held.size() > kept;) free_one();
    }
    while (!held.empty()) free_one();
    return count;
  });
  CHECK(faults == 0);
  CHECK(escaped_blocks().empty());
}

TEST_CASE("memory freed at one size serves another") {
  constexpr std::size_t phase_bytes = 2 << 20;
  const std::size_t pages_touched = inside([] {
    std::set<std::uintptr_t> pages;
    for (std::size_t size = 256; size < 1024; size += 16) {
      std::vector<std::vector<char>> blocks(phase_bytes / size);
      for (auto& block : blocks) block.reserve(size);
      for (const auto& block : blocks) pages.insert(number(block.data()) / 4096);
    }
    return pages.size();
  });
  CHECK(pages_touched * 4096 < 5 * phase_bytes);
}

TEST_CASE("past its limit a heap throws bad_alloc, and freeing makes room") {
  constexpr std::size_t limit = 1 << 20;
  const auto [first, second, refused] = inside(
      [] {
        const auto fill = [] {
          std::list<std::array<char, 96>> blocks;
          try {
            for (;;) blocks.emplace_back();
          } catch (const std::bad_alloc&) {
            return blocks.size();
          }
        };
        const bool gave_null = ::operator new(limit, std::nothrow) == nullptr;
        return std::tuple{fill(), fill(), gave_null};
      },
      {.heap_limit_bytes = limit});
  // A node has 112 bytes, and its header 16.
  CHECK(first == limit / 128);
  CHECK(second == first);
  CHECK(refused);

  const volatile std::size_t too_many = SIZE_MAX - 8;
  CHECK_THROWS_AS(inside([&] { return number(::operator new(too_many)); }), std::bad_alloc);
}

TEST_CASE("a block that escapes stays valid until some thread frees it") {
  std::map<int, std::string> kept;
  const Owner owner = inside([&] {
    kept[1].assign(100, 'a');
    kept[2].assign(1'000'000, 'b');
    [[maybe_unused]] const std::string passing(5000, 'c');
    return current_owner();
  });
  CHECK(kept[1] == std::string(100, 'a'));
  CHECK(kept[2].back() == 'b');

  const std::vector<EscapedBlock> escaped = escaped_blocks();
  REQUIRE(escaped.size() == 4);
  const auto small = std::ranges::find(escaped, number(kept[1].data()), &EscapedBlock::address);
  REQUIRE(small != escaped.end());
  CHECK(small->size == 101);
  CHECK(small->owner == owner);
  CHECK(is_mapped(small->site));

  std::thread{[&] { kept.clear(); }}.join();
  CHECK(escaped_blocks().empty());
  for (const EscapedBlock& block : escaped) CHECK_FALSE(is_mapped(block.address));
}

TEST_CASE("other threads may free a running coroutine's blocks") {
  std::mutex mutex;
  std::vector<std::unique_ptr<std::array<int, 50>>> queue;
  queue.reserve(100);
  std::atomic<long> sum = 0;
  std::jthread consumer{[&](const std::stop_token& stop) {
    for (bool is_last = false; !is_last; std::this_thread::yield()) {
      is_last = stop.stop_requested();
      const std::lock_guard lock{mutex};
      for (; !queue.empty(); queue.pop_back()) sum += queue.back()->back();
    }
  }};
  // The limit is far below the total, so the freed blocks must come back.
  const int produced = inside(
      [&] {
        int count = 0;
        while (count < 20'000) {
          std::this_thread::yield();
          const std::lock_guard lock{mutex};
          while (queue.size() < 100 && count < 20'000) {
            queue.emplace_back(new std::array<int, 50>)->back() = ++count;
          }
        }
        return count;
      },
      {.heap_limit_bytes = 64 * 1024});
  consumer.request_stop();
  consumer.join();
  CHECK(sum == long{produced} * (produced + 1) / 2);
  CHECK(escaped_blocks().empty());
}

TEST_CASE("statics, call_once and outside use the process heap, also after a failure") {
  const auto owners = inside([] {
    int attempts = 0;
    const auto make = [&] {
      if (++attempts % 2 == 1) throw 1;
      return new int;
    };
    std::array<Owner, 5> seen;
    for (int i = 0; i < 2; ++i) {
      try {
        static const int* const lazy = make();
        seen[0] = owner_of(lazy);
      } catch (int) {
      }
    }
    static std::once_flag once;
    for (int i = 0; i < 3; ++i) {
      try {
        std::call_once(once, [&] { seen[1] = owner_of(std::unique_ptr<int>{make()}.get()); });
      } catch (int) {
      }
    }
    const std::vector<int> copied = outside([&] {
      std::vector<int> made(attempts);
      seen[2] = owner_of(made.data());
      return made;
    });
    seen[3] = copied.size() == 4 ? owner_of(copied.data()) : Owner{};
    seen[4] = current_owner();
    return seen;
  });
  CHECK(owners[4].cookie != 0);
  CHECK(owners == std::array{Owner{}, Owner{}, Owner{}, owners[4], owners[4]});
}

TEST_CASE("threads that race to a static run its initializer once") {
  std::atomic<int> runs = 0;
  std::atomic<int> sum = 0;
  {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        static const int value = [&] {
          std::this_thread::sleep_for(std::chrono::milliseconds{20});
          return ++runs + 4;
        }();
        sum += value;
      }};
    }
  }
  CHECK(runs == 1);
  CHECK(sum == 40);
}

}  // namespace
}  // namespace perdure::test
