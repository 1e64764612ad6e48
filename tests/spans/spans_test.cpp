#include <perdure/allocation_span.hpp>
#include <perdure/coroutine.hpp>
#include <perdure/heap.hpp>
#include <perdure/observed_resource.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <latch>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <tuple>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

constexpr std::uint64_t producer_id = 77;

AllocationSource pool() { return {AllocationProducer::pool, producer_id, {0xC00C1E, 3}}; }

/// The events that `work` delivers and `wanted` accepts, in the order of delivery.
std::vector<AllocationEvent> events_of(const std::function<void()>& work,
                                       const std::function<bool(const AllocationEvent&)>& wanted) {
  std::mutex mutex;
  std::vector<AllocationEvent> events;
  {
    const AllocationSink sink{[&](AllocationEvent event) {
      const std::lock_guard lock{mutex};
      if (wanted(event)) events.push_back(event);
    }};
    work();
  }
  return events;
}

std::vector<AllocationEvent> pool_events(const std::function<void()>& work) {
  return events_of(work,
                   [](const AllocationEvent& event) { return event.producer_id == producer_id; });
}

void report(std::uint64_t len) { AllocationSpan{pool(), {.len = len}}.finish(0x1000); }

TEST_CASE("a span delivers what its producer reported, once", "[spans]") {
  std::uint64_t id = 0;
  const auto events = pool_events([&] {
    AllocationSpan span{pool(), {AllocationOperation::remap, 0x1000, 24, 48, 16, 0x4010}};
    id = span.operation_id();
    span.finish(0x2000);
    span.finish(0x3000, false);
  });

  REQUIRE(events.size() == 1);
  CHECK(id != 0);
  CHECK(events[0] == AllocationEvent{.operation_id = id,
                                     .parent_operation_id = 0,
                                     .producer_id = producer_id,
                                     .producer = AllocationProducer::pool,
                                     .generation = 3,
                                     .owner_cookie = 0xC00C1E,
                                     .operation = AllocationOperation::remap,
                                     .lifecycle_disposition = LifecycleDisposition::none,
                                     .lifecycle_reason = LifecycleReason::none,
                                     .address = 0x2000,
                                     .succeeded = true,
                                     .old_address = 0x1000,
                                     .old_len = 24,
                                     .len = 48,
                                     .alignment = 16,
                                     .return_address = 0x4010});
}

TEST_CASE("a lifecycle span has no sizes, and may finish with any address", "[spans]") {
  const auto events = pool_events([] {
    AllocationSpan{pool(), {LifecycleDisposition::end, LifecycleReason::deinit, 0x4010}}.finish(7);
  });

  REQUIRE(events.size() == 1);
  CHECK(events[0] == AllocationEvent{.operation_id = events[0].operation_id,
                                     .producer_id = producer_id,
                                     .producer = AllocationProducer::pool,
                                     .generation = 3,
                                     .owner_cookie = 0xC00C1E,
                                     .operation = AllocationOperation::lifecycle,
                                     .lifecycle_disposition = LifecycleDisposition::end,
                                     .lifecycle_reason = LifecycleReason::deinit,
                                     .address = 7,
                                     .succeeded = true,
                                     .old_address = 0,
                                     .old_len = 0,
                                     .len = 0,
                                     .alignment = 1,
                                     .return_address = 0x4010});
}

TEST_CASE("a generation needs a cookie", "[spans]") {
  const Error error = error_from([] {
    return AllocationSource{AllocationProducer::arena, 1, {0, 2}};
  });
  CHECK(error.code() == Errc::invalid_argument);
  CHECK_THAT(error.what(), contains("generation 2"));
  CHECK_NOTHROW(AllocationSource{AllocationProducer::arena, 1, {5, 0}});
}

TEST_CASE("inner spans come first, under their span or silent context", "[spans]") {
  std::uint64_t silent_id = 0;
  const auto events = pool_events([&] {
    AllocationSpan outer{pool(), {.len = 1}};
    report(2);
    {
      const SilentAllocationContext silent;
      silent_id = silent.operation_id();
      report(3);
    }
    std::thread{report, 4}.join();
    report(5);
    outer.finish(0x1000);
    report(6);
  });

  std::vector<std::pair<std::uint64_t, std::uint64_t>> parents;
  for (const AllocationEvent& event : events) {
    parents.emplace_back(event.len, event.parent_operation_id);
    CHECK(event.operation_id != silent_id);
  }
  REQUIRE(events.size() == 6);
  const std::uint64_t outer = events[4].operation_id;
  CHECK(silent_id != 0);
  CHECK(parents ==
        decltype(parents){{2, outer}, {3, silent_id}, {4, 0}, {5, outer}, {1, 0}, {6, 0}});
}

TEST_CASE("a span that outlives its parent leaves no parent behind", "[spans]") {
  const auto events = pool_events([] {
    AllocationSpan outer{pool(), {.len = 1}};
    AllocationSpan inner{pool(), {.len = 2}};
    outer.finish(0x1000);
    inner.finish(0x2000);
    report(3);
  });
  REQUIRE(events.size() == 3);
  CHECK(events[2].parent_operation_id == 0);
}

TEST_CASE("a span that begins or finishes with no sink delivers nothing", "[spans]") {
  CHECK_FALSE(allocations_observed());
  AllocationSpan early{pool(), {.len = 1}};
  CHECK(early.operation_id() == 0);

  std::optional<AllocationSpan> late;
  CHECK(pool_events([&] {
          early.finish(0x1000);
          late.emplace(pool(), AllocationRequest{.len = 2});
        }).empty());
  late.reset();
  CHECK_FALSE(allocations_observed());
  CHECK(pool_events([] { report(3); }).at(0).parent_operation_id == 0);
}

TEST_CASE("a sink is not told of its own work, and cannot change errno", "[spans]") {
  int deliveries = 0;
  int errno_after = 0;
  {
    const AllocationSink sink{[&](AllocationEvent) {
      ++deliveries;
      report(2);
      errno = ENOSPC;
    }};
    errno = EDOM;
    report(1);
    errno_after = errno;
  }
  CHECK(deliveries == 1);
  CHECK(errno_after == EDOM);
}

TEST_CASE("a second or empty sink is refused, and the first goes on", "[spans]") {
  CHECK(error_from([] { return AllocationSink{nullptr}; }).code() == Errc::invalid_argument);
  const auto events = pool_events([] {
    CHECK(error_from([] { return AllocationSink{[](AllocationEvent) {}}; }).code() ==
          Errc::invalid_state);
    report(1);
  });
  CHECK(events.size() == 1);
}

TEST_CASE("threads deliver every span, each with an id of its own", "[spans]") {
  const auto events = pool_events([] {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread{[] {
        for (int i = 0; i < 3000; ++i) report(i);
      }};
    }
  });
  std::set<std::uint64_t> ids;
  for (const AllocationEvent& event : events) ids.insert(event.operation_id);
  CHECK(events.size() == 12000);
  CHECK(ids.size() == 12000);
}

TEST_CASE("removing a sink waits for a delivery, but not in the child of a fork", "[spans]") {
  std::latch entered{1};
  std::latch forked{1};
  std::atomic<bool> left = false;
  std::optional<AllocationSink> sink{[&](AllocationEvent event) {
    if (event.producer_id != producer_id) return;
    entered.count_down();
    forked.wait();
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    left = true;
  }};
  const std::jthread thread{report, 1};
  entered.wait();

  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    sink.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  forked.count_down();
  sink.reset();
  CHECK(left);
  CHECK(status == 0);
}

TEST_CASE("an observed resource reports allocations, frees and failures", "[spans]") {
  alignas(32) std::array<std::byte, 256> buffer{};
  std::pmr::monotonic_buffer_resource arena{buffer.data(), buffer.size(),
                                            std::pmr::null_memory_resource()};
  ObservedResource resource{arena, pool()};
  const auto events = pool_events([&] {
    resource.deallocate(resource.allocate(100, 32), 100, 32);
    CHECK_THROWS_AS(resource.allocate(1000), std::bad_alloc);
  });

  const auto address = reinterpret_cast<std::uintptr_t>(buffer.data());
  REQUIRE(events.size() == 3);
  CHECK(events[0].operation == AllocationOperation::alloc);
  CHECK(events[0].address == address);
  CHECK(events[0].len == 100);
  CHECK(events[0].alignment == 32);
  CHECK(events[0].owner_cookie == 0xC00C1E);
  CHECK(events[0].return_address != 0);
  CHECK(events[0].succeeded);
  CHECK(events[1].operation == AllocationOperation::free);
  CHECK(events[1].old_address == address);
  CHECK(events[1].old_len == 100);
  CHECK(events[2].len == 1000);
  CHECK(events[2].address == 0);
  CHECK_FALSE(events[2].succeeded);
}

TEST_CASE("a coroutine's new, delete and end are spans of its owner", "[spans]") {
  Coroutine<std::uintptr_t> coroutine{{.heap_limit_bytes = 4096}, [](Yield<std::uintptr_t>& yield) {
                                        void* block = operator new (100, std::align_val_t{64});
                                        yield(reinterpret_cast<std::uintptr_t>(block));
                                        operator delete (block, std::align_val_t{64});
                                        operator delete(operator new(5000, std::nothrow));
                                      }};
  const Owner owner = coroutine.owner();
  std::uintptr_t address = 0;
  bool sink_used_process_heap = true;
  const auto events = events_of(
      [&] {
        while (coroutine.next()) address = coroutine.value();
      },
      [&](const AllocationEvent& event) {
        sink_used_process_heap &= current_owner() == Owner{};
        // The failed `new` also allocates an exception.
        const std::uint64_t bytes = event.len + event.old_len;
        return bytes == 100 || bytes == 5000 || event.operation == AllocationOperation::lifecycle;
      });

  CHECK(sink_used_process_heap);
  REQUIRE(events.size() == 4);
  for (const AllocationEvent& event : events) {
    CHECK(event.owner_cookie == owner.cookie);
    CHECK(event.generation == 1);
    CHECK(event.return_address != 0);
  }
  CHECK(events[0].operation == AllocationOperation::alloc);
  CHECK(events[0].address == address);
  CHECK(events[0].alignment == 64);
  CHECK(events[1].operation == AllocationOperation::free);
  CHECK(events[1].old_address == address);
  CHECK(events[2].len == 5000);
  CHECK_FALSE(events[2].succeeded);
  CHECK(events[3].lifecycle_disposition == LifecycleDisposition::end);
}

TEST_CASE("a coroutine and its host each keep their own nesting across yields", "[spans]") {
  const auto events = events_of(
      [] {
        Coroutine<int> coroutine{[](Yield<int>& yield) {
          AllocationSpan own{pool(), {.len = 1}};
          yield(0);
          operator delete(operator new(3));
          own.finish(0x1000);
        }};
        AllocationSpan host{pool(), {.len = 4}};
        coroutine.next();
        report(2);
        coroutine.next();
      },
      [](const AllocationEvent& event) { return event.len != 0; });

  REQUIRE(events.size() == 4);
  const auto& [in_host, in_coroutine, own, host] =
      std::tie(events[0], events[1], events[2], events[3]);
  CHECK(in_host.len == 2);
  CHECK(in_host.parent_operation_id == host.operation_id);
  CHECK(in_coroutine.len == 3);
  CHECK(in_coroutine.parent_operation_id == own.operation_id);
  CHECK(own.parent_operation_id == 0);
}

TEST_CASE("a span stays open, and a parent, through a resume in another process", "[spans]") {
  const TempDir folder;
  const std::vector<std::string> command{OPEN_SPAN, folder / "snapshot", folder / "traces"};
  const Outcome first = run(command);
  CAPTURE(first.err);
  REQUIRE(first.status == 0);
  const Outcome second = run(command);
  CAPTURE(second.err);
  CHECK(second.out ==
        "operation 0, bytes 100, generation 1\n"
        "operation 0, bytes 200, generation 2, inside 7\n"
        "operation 3, bytes 200, generation 2, inside 7\n"
        "operation 3, bytes 100, generation 1, inside 7\n"
        "operation 0, bytes 7, generation 1\n"
        "operation 4, bytes 0, generation 2\n");

  const std::string trace = run({"babeltrace2", folder / "traces"}).out;
  CHECK_THAT(trace, contains("coroutine:snapshot"));
  CHECK_THAT(trace, contains("coroutine:resume"));
}

}  // namespace
}  // namespace perdure::test
