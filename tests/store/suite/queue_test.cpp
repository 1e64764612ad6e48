#include "tests/store/suite/fixture.hpp"

namespace perdure::test {
namespace {

STORE_TEST("higher priorities start first, and then earlier submissions") {
  submit("low", {.priority = -1});
  submit("first");
  submit("second", {}, "other");
  submit("third");
  submit("high", {.queue_key = "k", .priority = 1}, "other");
  CHECK(claim_ids() == Ids{"high", "first", "second", "third", "low"});
}

STORE_TEST("keys take turns in a queue, and queues take turns") {
  const bool queues = GENERATE(false, true);
  const std::size_t at_once = GENERATE(1, 6);
  for (const char* id : {"a1", "a2", "a3", "a4", "a5", "b1", "b2", "c1"}) {
    const std::string group{id[0]};
    submit(id, queues ? SubmitOptions{.queue = group} : SubmitOptions{.queue_key = group});
  }
  Ids order;
  while (order.size() < 6) {
    const Ids more = claim_ids(at_once);
    REQUIRE(more.size() == at_once);
    order.insert(order.end(), more.begin(), more.end());
  }
  CHECK(sorted({order.begin(), order.begin() + 3}) == Ids{"a1", "b1", "c1"});
  CHECK(sorted({order.begin() + 3, order.begin() + 5}) == Ids{"a2", "b2"});
  CHECK(order[5] == "a3");
}

STORE_TEST("a stream of new keys does not starve an old one") {
  for (const char* id : {"old1", "old2", "old3"}) submit(id, {.queue_key = "old"});
  for (int i = 0; i < 6; ++i) {
    submit(std::to_string(i), {.queue_key = std::to_string(i)});
    CHECK(claim_ids(1).size() == 1);
  }
  CHECK(status("old3") == "running");
}

STORE_TEST("a task counts against its queue's concurrency until it ends") {
  client->limit_queue("default", {.concurrency = 2});
  for (const char* id : {"a", "b", "c", "d"}) submit(id);
  CHECK(claim_ids() == Ids{"a", "b"});
  write({.lease = lease_of("a"), .then = Release{}});
  conclude(lease_of("b"), TaskStatus::diverged);
  CHECK((poll().claims.empty() && !poll().next_at));
  const QueueRecord queue = client->queues().at(0);
  CHECK((queue.name == "default" && queue.limits.concurrency == 2));
  CHECK((queue.pending == 2 && queue.started == 2));

  change(Control{"a", Action::terminate});
  CHECK(claim_ids() == Ids{"c"});
  client->limit_queue("default", {});
  CHECK(claim_ids() == Ids{"d"});
}

STORE_TEST("a worker holds no more of a queue than its limit") {
  client->limit_queue("default", {.concurrency_per_worker = 1});
  submit("a");
  submit("b");
  write({.lease = claim().lease, .then = Release{now + 1s, 0}});
  CHECK(claim_ids() == Ids{"b"});
  now += 1s;
  CHECK((poll().claims.empty() && !poll().next_at));
  conclude(lease_of("b"));
  CHECK(claim_ids() == Ids{"a"});
}

STORE_TEST("a key at its limit holds up no other key") {
  client->limit_queue("default", {.concurrency_per_key = 1});
  for (const char* id : {"a1", "a2", "a3", "a4"}) submit(id, {.queue_key = "a", .priority = 1});
  submit("b1", {.queue_key = "b"});
  CHECK(claim_ids() == Ids{"a1", "b1"});
  submit("a5", {.queue_key = "a"}, "other");
  CHECK((poll().claims.empty() && !poll().next_at));
  conclude(lease_of("a1"));
  CHECK(claim_ids() == Ids{"a2"});
  client->limit_queue("default", {.concurrency_per_key = 2});
  CHECK(claim_ids() == Ids{"a3"});
  client->limit_queue("default", {.concurrency_per_key = 1});
  conclude(lease_of("a2"));
  CHECK(claim_ids().empty());
}

STORE_TEST("a rate holds in every window, across workers") {
  client->limit_queue("default", {.starts = 3, .per = 10s});
  start("first");
  now += 9s;
  for (int i = 0; i < 9; ++i) submit(std::to_string(i));
  CHECK(claim_ids().size() == 2);
  CHECK((poll().next_at == now + 1s));
  now += 1s;
  CHECK(claim_ids().size() == 1);
  replace_worker();
  // Tasks that had started are no new starts.
  CHECK(sorted(claim_ids()) == Ids{"0", "1", "2", "first"});
  now += 9s - 1us;
  CHECK(claim_ids().empty());
  now += 1us;
  CHECK(claim_ids().size() == 2);
  now += 1h;
  CHECK(claim_ids().size() == 3);
}

STORE_TEST("a paused queue starts nothing, and its started tasks go on") {
  write({.lease = start("a"), .then = Release{now, 0}});
  submit("b");
  client->pause_queue("default", true);
  client->pause_queue("empty", true);
  CHECK(claim_ids() == Ids{"a"});
  CHECK(client->queues().at(1).paused);
  client->pause_queue("default", false);
  client->pause_queue("empty", false);
  CHECK(claim_ids() == Ids{"b"});
  CHECK(client->queues().size() == 1);
}

STORE_TEST("a delayed task starts at its time, whatever it is sent") {
  submit("a", {.start_at = now + 5s});
  change(Signal{"a", "s", "1"});
  change(Control{"a", Action::pause});
  change(Control{"a", Action::resume});
  CHECK((poll().claims.empty() && poll().next_at == now + 5s));
  now += 5s;
  CHECK(claim_ids() == Ids{"a"});
}

STORE_TEST("a deadline cancels a task wherever it is") {
  const SubmitOptions options{.deadline = now + 5s};
  conclude(start("ended", options));
  write({.lease = start("asleep", options), .then = Release{}});
  const Lease held = start("held", options);
  submit("pending", options);
  CHECK((poll(0).next_at == now + 5s));
  now += 5s;
  const Poll due = poll();
  CHECK(due.notified == std::vector{held});
  REQUIRE(due.claims.size() == 1);
  CHECK(due.claims[0].id == "asleep");
  CHECK((inbox("held").cancel_requested && inbox("asleep").cancel_requested));
  CHECK(status("ended") + status("pending") == "succeededcancelled");
  CHECK_THAT(failure("pending").message, contains("deadline"));
  CHECK_FALSE(poll().next_at);
}

}  // namespace
}  // namespace perdure::test
