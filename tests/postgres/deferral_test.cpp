// Deferred tasks, with workers of several builds side by side.

#include "tests/postgres/clients.hpp"

namespace perdure::test::postgres_store {

namespace {

void defer_one(Connection& worker) {
  REQUIRE(write(worker, {.lease = claim_one(worker).lease, .then = Deferral{"{}"}}).lost.empty());
}

void check_idle(Connection& worker) {
  const Poll poll = worker.poll(noon, 10);
  CHECK(poll.claims.empty());
  CHECK_FALSE(poll.next_at);
}

}  // namespace

TEST_CASE("each build that is running tries a deferred task once", "[postgres]") {
  const std::string url = fresh_postgres_url();
  const auto first = worker_of(url, "first", 60s, "v1");
  const auto twin = worker_of(url, "twin", 60s, "v1");
  const auto second = worker_of(url, "second", 60s, "v2");
  const TaskKey key = ask(*first, job("a")).task;

  defer_one(*first);
  check_idle(*first);
  check_idle(*twin);
  defer_one(*second);
  for (const auto& worker : {first, twin, second}) check_idle(*worker);

  // A new build's arrival gives the others no new try, and they go on with other tasks.
  const auto third = worker_of(url, "third", 60s, "v3");
  ask(*first, job("b"));
  CHECK(claim_one(*first).id == "b");
  check_idle(*second);
  CHECK(claim_one(*third).id == "a");
  CHECK(first->read_result(key).empty());
}

TEST_CASE("a deferred task starts in another build only as its queue allows", "[postgres]") {
  const QueueLimits limits =
      GENERATE(QueueLimits{.concurrency = 1}, QueueLimits{.concurrency_per_key = 1});
  const std::string url = fresh_postgres_url();
  const auto old_build = worker_of(url, "old", 60s, "v1");
  const auto new_build = worker_of(url, "new", 60s, "v2");
  old_build->limit_queue("default", limits);
  for (const char* id : {"unreadable", "plain", "last"}) ask(*old_build, job(id));

  defer_one(*old_build);
  const Claim plain = claim_one(*old_build);
  CHECK(plain.id == "plain");
  check_idle(*new_build);

  write(*old_build, {.lease = plain.lease, .then = Conclusion{}});
  old_build->pause_queue("default", true);
  check_idle(*new_build);
  old_build->pause_queue("default", false);
  CHECK(claim_one(*new_build).id == "unreadable");
  check_idle(*old_build);
}

TEST_CASE("a build that deferred one run may start the next", "[postgres]") {
  const std::string url = fresh_postgres_url();
  const auto old_build = worker_of(url, "old", 60s, "v1");
  const auto new_build = worker_of(url, "new", 60s, "v2");
  ask(*old_build, job("a"));
  defer_one(*old_build);
  write(*new_build, {.lease = claim_one(*new_build).lease, .then = Continuation{"2", 5}});
  defer_one(*new_build);
  CHECK(claim_one(*old_build).input == "2");
}

}  // namespace perdure::test::postgres_store
