#include <perdure/heap.hpp>

#include <utility>

#include "runtime/coroutine/fiber_snapshots.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

std::vector<int> given_away;

void give_away_later(Yield<void>& yield) {
  std::vector<int> numbers(1000, 7);
  yield();
  given_away = std::move(numbers);
  yield();
}

TEST_CASE("an eviction frees what the coroutine owns then, and not what it did at its snapshot") {
  using Body = detail::Body<void, void, void, decltype(&give_away_later)>;
  const bool runs_on = GENERATE(false, true);
  CAPTURE(runs_on);
  const std::size_t escaped_before = escaped_blocks().size();

  detail::FiberPtr fiber = detail::Fiber::create({}, sizeof(Body), alignof(Body), {1, 1});
  fiber->start(*new (detail::pointer_to(fiber->root().begin)) Body{give_away_later});
  fiber->move_to_this_thread();
  REQUIRE(fiber->run());
  REQUIRE(detail::snapshot_fiber(*fiber, {}, {}).info().blocks == 1);
  if (runs_on) REQUIRE(fiber->run());
  fiber->abandon();
  fiber.reset();

  REQUIRE(escaped_blocks().size() == escaped_before + (runs_on ? 1 : 0));
  CHECK(std::exchange(given_away, {}) == std::vector<int>(runs_on ? 1000 : 0, 7));
}

}  // namespace
}  // namespace perdure::test
