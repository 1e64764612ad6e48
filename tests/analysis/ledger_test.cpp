// The books of one allocator, under each order in which spans may be delivered.

#include "replay/analysis/ledger.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <utility>

#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

using detail::AllocationFault;
using Faults = std::map<AllocationFault, std::uint64_t>;

constexpr std::uint64_t millisecond = 1'000'000;

/// Each span comes a millisecond after the last, from the thread and owner that are set.
struct Books {
  explicit Books(AllocationProducer producer = AllocationProducer::pool,
                 std::uint64_t whole_from_ns = 0)
      : ledger{{false, producer, 1}, usage, whole_from_ns} {}

  void deliver(AllocationEvent span) {
    now_ns += millisecond;
    if (span.operation_id == 0) span.operation_id = ++last_id;
    span.owner_cookie = owner.cookie;
    span.generation = owner.generation;
    ledger.add(span, {now_ns - std::exchange(next_duration_ns, 0), now_ns, thread});
  }
  void alloc(std::uint64_t address, std::uint64_t len) {
    deliver({.address = address, .succeeded = true, .len = len});
  }
  void free(std::uint64_t address, std::uint64_t len = 0) {
    deliver({.operation = AllocationOperation::free,
             .succeeded = true,
             .old_address = address,
             .old_len = len});
  }
  void change(LifecycleDisposition disposition, std::uint64_t operation_id = 0) {
    deliver({.operation_id = operation_id,
             .operation = AllocationOperation::lifecycle,
             .lifecycle_disposition = disposition,
             .address = 0x10,
             .succeeded = true});
  }
  void escape(std::uint64_t address, std::uint64_t len) {
    ledger.add_escaped(
        {.owner_cookie = owner.cookie, .address = address, .succeeded = true, .len = len},
        {now_ns, now_ns, thread}, true);
  }
  /// The next span is another thread's, and began before the last was delivered.
  void race() {
    ++thread;
    next_duration_ns = 2 * millisecond;
  }

  [[nodiscard]] std::uint64_t live() const { return usage.usage.live_bytes; }
  Faults finish(bool closed = true) {
    ledger.finish(closed);
    Faults faults;
    for (const auto& [place, count] : usage.faults) faults[place.fault] += count.blocks;
    return faults;
  }

  detail::AllocatorUsage usage;
  detail::Ledger ledger;
  Owner owner{7, 1};
  std::uint64_t thread = 1, now_ns = 10 * millisecond, last_id = 0, next_duration_ns = 0;
};

}  // namespace

TEST_CASE("an eviction and a resume balance, and blocks keep their generation", "[analysis]") {
  Books books;
  books.alloc(0x10, 100);
  books.alloc(0x20, 20);
  for (int round = 0; round < 2; ++round) {
    books.escape(0x20, 20);
    books.change(LifecycleDisposition::invalidate);
    CHECK(books.live() == 20);
    books.alloc(0x10, 100);
  }
  books.owner.generation = 3;
  books.alloc(0x30, 5);
  books.free(0x10);
  books.free(0x20);
  books.free(0x30);
  books.change(LifecycleDisposition::end);
  CHECK(books.finish() == Faults{{AllocationFault::escaped, 1}});
  CHECK(books.live() == 0);
  auto& held = books.usage.owners.at(7);
  CHECK(held.usage.peak_bytes == 125);
  CHECK(held.generations.at(1).peak_bytes == 120);
  CHECK(held.generations.at(3).peak_bytes == 5);
}

TEST_CASE("an escaped block that resumes take back is one block, and no leak until the end",
          "[analysis]") {
  Books books;
  books.alloc(0x20, 20);
  for (int round = 0; round < 2; ++round) {
    books.escape(0x20, 20);
    books.change(LifecycleDisposition::invalidate);
    books.alloc(0x20, 20);
  }
  books.escape(0x20, 20);
  const auto [last_change, closed, fault] =
      GENERATE(table<LifecycleDisposition, bool, std::optional<AllocationFault>>({
          {LifecycleDisposition::invalidate, false, std::nullopt},
          {LifecycleDisposition::invalidate, true, AllocationFault::live_at_close},
          {LifecycleDisposition::end, false, AllocationFault::leak},
      }));
  books.change(last_change);
  Faults expected{{AllocationFault::escaped, 1}};
  if (fault) expected[*fault] = 1;
  CHECK(books.finish(closed) == expected);
  CHECK(books.live() == 20);
  CHECK(books.usage.usage.allocations == 1);
}

TEST_CASE("what a span in a gap would explain is no fault, and what follows the gap is",
          "[analysis]") {
  constexpr std::uint64_t gap_end_ns = 100 * millisecond;
  Books books{AllocationProducer::pool, gap_end_ns};
  books.alloc(0x10, 8);
  books.free(0x10);
  books.alloc(0x20, 8);
  books.owner.cookie = 8;
  books.change(LifecycleDisposition::invalidate);
  books.now_ns = gap_end_ns;
  books.free(0x80);
  books.owner.cookie = 7;
  books.free(0x10);
  books.free(0x10);
  books.alloc(0x30, 8);
  books.change(LifecycleDisposition::end);
  CHECK(books.finish() == Faults{{AllocationFault::unknown_free, 2},
                                 {AllocationFault::missing_free, 1},
                                 {AllocationFault::double_free, 1},
                                 {AllocationFault::leak, 1}});
}

TEST_CASE("what is live at an owner's end is a leak, except in an arena", "[analysis]") {
  const auto producer = GENERATE(AllocationProducer::pool, AllocationProducer::arena);
  Books books{producer};
  books.alloc(0x10, 1);
  books.alloc(0x20, 2);
  books.owner.cookie = 8;
  books.alloc(0x30, 4);
  books.owner.cookie = 7;
  books.change(LifecycleDisposition::end);
  CHECK(books.live() == 4);
  books.free(0x20);
  Faults expected{{AllocationFault::free_after_end, 1}, {AllocationFault::live_at_close, 1}};
  if (producer == AllocationProducer::pool) expected[AllocationFault::leak] = 1;
  CHECK(books.finish() == expected);
}

TEST_CASE("each kind of bad free is told apart", "[analysis]") {
  Books books;
  books.free(0x99);
  books.alloc(0x10, 8);
  books.free(0x10);
  books.free(0x10);
  books.deliver({.operation = AllocationOperation::free, .succeeded = false, .old_address = 0x10});
  books.alloc(0x10, 8);
  books.change(LifecycleDisposition::invalidate);
  books.free(0x10);
  books.alloc(0x20, 8);
  books.alloc(0x20, 8);
  books.free(0x20);
  books.free(0);
  CHECK(books.live() == 0);
  Faults faults = books.finish();
  CHECK(faults == Faults{{AllocationFault::double_free, 2},
                         {AllocationFault::free_after_invalidate, 1},
                         {AllocationFault::unknown_free, 1},
                         {AllocationFault::missing_free, 1}});
}

TEST_CASE("a reset spares what was allocated inside it", "[analysis]") {
  Books books{AllocationProducer::arena};
  books.alloc(0x10, 100);
  const std::uint64_t reset_id = ++books.last_id;
  books.alloc(0x20, 7);
  books.change(LifecycleDisposition::invalidate, reset_id);
  CHECK(books.live() == 7);
  CHECK(books.finish(false).empty());
}

TEST_CASE("resizes, remaps, failures and empty or absurd blocks keep the books right",
          "[analysis]") {
  using enum AllocationOperation;
  Books books;
  books.alloc(0x10, 0);
  books.alloc(0x10, 10);
  books.alloc(0x10, 0);
  books.free(0x10, 0);
  books.free(0x10, 0);
  CHECK(books.live() == 10);
  books.owner.generation = 2;
  books.deliver(
      {.operation = resize, .succeeded = true, .old_address = 0x10, .old_len = 10, .len = 30});
  books.deliver({.operation = resize, .succeeded = false, .old_address = 0x10, .len = 99});
  books.deliver(
      {.operation = remap, .address = 0x50, .succeeded = true, .old_address = 0x10, .len = 50});
  books.deliver({.succeeded = false, .len = 1000});
  books.alloc(0x60, ~std::uint64_t{0});
  CHECK(books.usage.owners.at(7).generations.at(1).live_bytes == 50);
  books.free(0x50, 50);
  CHECK(books.live() == 0);
  CHECK(books.usage.usage.peak_bytes == 50);
  CHECK(books.usage.usage.allocations == 3);
  CHECK(books.finish() ==
        Faults{{AllocationFault::failed, 1}, {AllocationFault::impossible_size, 1}});
}

TEST_CASE("a free that races with its allocation or its owner's end is no fault", "[analysis]") {
  Books books;
  books.free(0x10, 8);
  books.race();
  books.alloc(0x10, 8);
  books.alloc(0x20, 8);
  const auto disposition = GENERATE(LifecycleDisposition::invalidate, LifecycleDisposition::end);
  books.change(disposition);
  books.race();
  books.free(0x20, 8);
  CHECK(books.finish().empty());
  CHECK(books.live() == 0);
}

TEST_CASE("threads that share addresses and deliver late balance, and a real fault shows",
          "[analysis]") {
  const auto seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  std::mt19937_64 random{seed};
  struct Delivery {
    AllocationEvent span;
    detail::SpanTime time;
  };
  std::vector<Delivery> deliveries;
  std::array<std::uint64_t, 6> busy_until{}, sizes{}, usable_from{};
  // An allocator might let another thread have a block before it finishes the span.
  const bool shares_early = seed % 4 < 2;
  std::uint64_t now_ns = millisecond;

  // The operation takes effect now. Its thread delivers it up to several operations later.
  const auto toggle = [&](std::size_t block) {
    const auto thread = std::ranges::min_element(busy_until);
    now_ns = std::max({now_ns, *thread, usable_from[block]}) + 1 + random() % millisecond;
    *thread = now_ns + random() % (4 * millisecond);
    AllocationEvent span{.succeeded = true};
    if (sizes[block] == 0) {
      span.address = 16 * (block + 1);
      span.len = sizes[block] = 1 + random() % 100;
      if (!shares_early) usable_from[block] = *thread;
    } else {
      span.operation = AllocationOperation::free;
      span.old_address = 16 * (block + 1);
      span.old_len = std::exchange(sizes[block], 0);
    }
    deliveries.push_back(
        {span, {now_ns, *thread, static_cast<std::uint64_t>(thread - busy_until.begin())}});
  };
  for (int step = 0; step < 1000; ++step) toggle(random() % sizes.size());
  const bool frees_twice = seed % 2 == 1;
  if (frees_twice) {
    if (sizes[0] == 0) toggle(0);
    toggle(0);
    sizes[0] = 1;
    toggle(0);
  }

  std::ranges::sort(deliveries, {}, [](const Delivery& each) { return each.time.end_ns; });
  Books books;
  for (const auto& [span, time] : deliveries) books.ledger.add(span, time);
  CHECK(books.finish(false) ==
        (frees_twice ? Faults{{AllocationFault::double_free, 1}} : Faults{}));
  CHECK(books.usage.usage.live_blocks == sizes.size() - std::ranges::count(sizes, 0U));
  if (!shares_early) CHECK(books.live() == std::reduce(sizes.begin(), sizes.end()));
}

}  // namespace perdure::test
