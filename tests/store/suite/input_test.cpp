// Inputs that builds spell differently, or cannot read.

#include "tests/store/suite/fixture.hpp"

namespace perdure::test {
namespace {

// A message whose field 1 is 1250, as the command and two builds give it, and another message.
const std::string typed_order = R"({"cents":1250})";
const std::string stored_order = R"({"@protobuf":"shop.Order:COIJ","cents":1250})";
const std::string renamed_order = R"({"@protobuf":"store.Purchase:COIJ","amount":1250})";
const std::string other_order = R"({"@protobuf":"shop.Order:CAE=","cents":1})";

Submission job_with(const std::string& input) {
  Submission submission = StoreFixture::job("a");
  submission.input = input;
  return submission;
}

TaskWrite deferring(Lease lease) {
  return {.lease = lease,
          .then = Deferral{Failure{.code = Errc::diverged, .message = "why"}.to_json()}};
}

STORE_TEST("a repeated submission is compared with the first input, however it is spelled") {
  change(job_with(stored_order));
  SECTION("before it starts") {}
  SECTION("after its input is replaced") {
    write({.lease = claim().lease, .input = renamed_order});
  }
  SECTION("after it continues as new") {
    write({.lease = claim().lease, .then = Continuation{other_order, 1}});
  }
  for (const std::string& input : {stored_order, renamed_order, typed_order}) {
    CAPTURE(input);
    CHECK_FALSE(change(job_with(input)));
  }
  CHECK(refusal_of(job_with(other_order)).code() == Errc::conflict);
  CHECK(refusal_of(job_with(R"({"cents":1})")).code() == Errc::conflict);
}

STORE_TEST("submissions in one batch are compared in the same way") {
  const auto replies =
      client
          ->commit({now, {job_with(stored_order), job_with(renamed_order), job_with(other_order)}})
          .replies;
  CHECK(replies.at(0).changed);
  CHECK((!replies.at(1).changed && !replies.at(1).error));
  CHECK(replies.at(2).error);
}

STORE_TEST("a replaced input is the run's from then on") {
  change(job_with(typed_order));
  const Lease lease = claim().lease;
  write({.lease = lease, .entries = {entry(0)}, .input = renamed_order});
  CHECK(client->read_input(lease.task) == renamed_order);
  CHECK_FALSE(change(job_with(typed_order)));
  CHECK_FALSE(change(job_with(stored_order)));

  replace_worker();
  CHECK_FALSE(write({.lease = lease, .input = "3"}));
  const Claim next = claim();
  CHECK((next.input == renamed_order && next.entries == 1 && task("a").run == 1));

  write({.lease = next.lease, .input = stored_order, .then = Continuation{"4", 2}});
  const Claim continued = claim();
  CHECK(continued.input == "4");
  write({.lease = continued.lease, .input = "4.0"});
  CHECK(client->read_input(lease.task) == "4.0");
  CHECK_FALSE(change(job_with(typed_order)));
}

STORE_TEST("a deferred task shows why, and waits for a new worker that defines it") {
  const Lease lease = start("a");
  REQUIRE(write(deferring(lease)));
  CHECK_FALSE(write({.lease = lease, .entries = {entry(0)}}));
  CHECK(client->read_standing(lease.task).value_or(Standing{}).status == TaskStatus::pending);
  CHECK(failure("a").message == "why");
  CHECK((task("a").owner.empty() && !task("a").wake_at));
  CHECK(client->settled_among(std::vector{lease.task}).empty());
  CHECK(client->builds().empty());

  change(Signal{"a", "s", "1"});
  change(Control{"a", Action::pause});
  change(Control{"a", Action::resume});
  now += 24h;
  const Poll idle = poll();
  CHECK((idle.claims.empty() && !idle.next_at));
  replace_worker("build-2", {"other"});
  CHECK(failure("a").message == "why");

  replace_worker("build-2");
  const Claim again = claim();
  CHECK((!again.started && again.input == "1" && again.lease.generation > lease.generation));
  CHECK(client->read_result(lease.task).empty());
  CHECK(inbox("a").messages.size() == 1);
  REQUIRE(write(deferring(again.lease)));
  CHECK(claim_ids().empty());
}

STORE_TEST("a deferred task frees its place in its queue, and needs one to start again") {
  client->limit_queue(
      "q", GENERATE(QueueLimits{.concurrency = 1}, QueueLimits{.concurrency_per_key = 1}));
  const Lease lease = start("a", {"q", "k"});
  submit("b", {"q", "k"});
  CHECK(claim_ids().empty());
  write(deferring(lease));
  CHECK((client->queues().at(0).pending == 2 && client->queues().at(0).started == 0));
  CHECK(claim_ids() == Ids{"b"});

  replace_worker("build-2");
  CHECK(claim_ids() == Ids{"b"});
  conclude(lease_of("b"));
  CHECK(claim_ids() == Ids{"a"});
}

STORE_TEST("a deferred task is cancelled like any that has not started") {
  const Lease lease = start("a", {.deadline = now + 1s});
  SECTION("by a request that came first") {
    change(Control{"a", Action::cancel});
    write(deferring(lease));
  }
  SECTION("by a later request") {
    write(deferring(lease));
    change(Control{"a", Action::cancel});
  }
  SECTION("by its deadline") {
    write(deferring(lease));
    now += 1s;
    poll();
  }
  replace_worker("build-2");
  CHECK(claim_ids().empty());
  CHECK(status("a") == "cancelled");
  CHECK(failure("a").code == Errc::cancelled);
}

STORE_TEST("a deferral does not lift a pause") {
  const Lease lease = start("a");
  change(Control{"a", Action::pause});
  write(deferring(lease));
  replace_worker("build-2");
  CHECK(status("a") == "paused");
  CHECK(claim_ids().empty());
  change(Control{"a", Action::resume});
  CHECK(status("a") == "pending");
  CHECK(claim_ids() == Ids{"a"});
}

}  // namespace
}  // namespace perdure::test
