#include "tests/store/suite/fixture.hpp"

namespace perdure::test {
namespace {

STORE_TEST("a child's result reaches its parent once, and wakes it") {
  write(
      {.lease = start("parent"), .spawns = {{job("good"), 4}, {job("bad"), 5}}, .then = Release{}});
  CHECK(task("good").parent == "parent");
  CHECK(claim_ids() == Ids{"good", "bad"});
  conclude(lease_of("good"), TaskStatus::succeeded, "8");
  conclude(lease_of("bad"), TaskStatus::failed, "9");
  CHECK(claim_ids() == Ids{"parent"});
  change(Control{"bad", Action::retry});
  conclude(claim().lease);

  const auto messages = inbox("parent").messages;
  REQUIRE(messages.size() == 2);
  CHECK((messages[0].kind == Message::Kind::child_succeeded && messages[0].sequence == 4));
  CHECK((messages[1].kind == Message::Kind::child_failed && messages[1].sequence == 5));
  CHECK(messages[0].payload + messages[1].payload == "89");
}

STORE_TEST("a child that cannot be made fails in its parent's inbox") {
  const Lease lease = start("parent");
  submit("taken");
  write({.lease = lease, .spawns = {{job("taken"), 1}, {job("x", {}, "jbo"), 2}}});
  CHECK(poll(0).notified == std::vector{lease});
  const auto messages = inbox("parent").messages;
  REQUIRE(messages.size() == 2);
  CHECK(Failure::from_json(messages[0].payload).code == Errc::conflict);
  CHECK(Failure::from_json(messages[1].payload).code == Errc::unknown_task);
  CHECK((messages[1].kind == Message::Kind::child_failed && messages[1].sequence == 2));
  CHECK(task("taken").parent.empty());
}

STORE_TEST("a parent that is done cancels the children that are still attached") {
  const Lease lease = start("parent");
  write({.lease = lease, .spawns = {{job("started"), 1}, {job("detached"), 2}}, .detached = {2}});
  CHECK(claim_ids().size() == 2);
  write({.lease = lease, .spawns = {{job("pending"), 3}}});
  std::size_t messages = 0;
  SECTION("it succeeds") { conclude(lease); }
  SECTION("it is terminated") { change(Control{"parent", Action::terminate}); }
  SECTION("it continues as new") { write({.lease = lease, .then = Continuation{"1", 4}}); }
  SECTION("it fails, and may need their results after a retry") {
    conclude(lease, TaskStatus::failed);
    messages = 2;
  }
  CHECK(status("pending") == "cancelled");
  CHECK(task("started").cancel_requested);
  CHECK_FALSE(task("detached").cancel_requested);
  conclude(lease_of("started"), TaskStatus::cancelled);
  conclude(lease_of("detached"));
  CHECK(inbox("parent").messages.size() == messages);
}

STORE_TEST("a cancelled parent spares the children of its cleanup") {
  write({.lease = start("parent"),
         .spawns = {{job("before"), 1}, {job("cleanup"), 2}},
         .cancel_children_before = 2,
         .then = Release{}});
  CHECK(status("before") == "cancelled");
  CHECK(inbox("parent").messages.at(0).sequence == 1);
  CHECK(claim_ids() == Ids{"parent", "cleanup"});
}

STORE_TEST("a new task's children do not get the ids of those that outlived an earlier one") {
  write({.lease = start("a"),
         .spawns = {{job("a/1"), 1}},
         .detached = {1},
         .then = Conclusion{TaskStatus::succeeded, "2"}});
  CHECK(claim_ids() == Ids{"a/1"});
  REQUIRE(client->prune(now + 1s, {}) == 1);

  submit("a");
  const Claim again = claim();
  REQUIRE(again.first_sequence == 2);
  write({.lease = again.lease, .spawns = {{job("a/2"), 2}}});
  CHECK(claim_ids() == Ids{"a/2"});
  CHECK(inbox("a").messages.empty());
}

STORE_TEST("a first sequence number is past just the numbers that follow the task's id") {
  const auto first_sequence = [&](const std::string& id, const Ids& others) {
    for (const std::string& other : others) submit(other);
    submit(id);
    return task(id).first_sequence;
  };
  CHECK(first_sequence("a", {"a/9", "a/10", "a/2"}) == 11);
  CHECK(first_sequence("b", {"b/3", "b/7/12/x"}) == 8);
  CHECK(first_sequence("c", {"c/", "c/x", "c/5x", "c/5.1", "c/-5", "c//5", "c5", "cc/5", "C/5"}) ==
        1);
  CHECK(first_sequence("d", {"d/999999999999999", "d/1000000000000005"}) == 1'000'000'000'000'000);
  CHECK(first_sequence("e", {"e/99999999999999999999999", "e/007"}) == 8);
  CHECK(first_sequence("é/1", {"é/1/4", "é/15"}) == 5);
  for (const std::string id : {"%", "_", "*", "?", "[a-z]", ".", "\\", "'", "("}) {
    CAPTURE(id);
    CHECK(first_sequence(id, {id + "/3"}) == 4);
  }
}

STORE_TEST("a child's first sequence number is past the ids under its own") {
  const Lease lease = start("a");
  submit("b/6");
  worker->commit({.now = now,
                  .requests = {job("c/2"), job("c")},
                  .writes = {{.lease = lease, .spawns = {{job("b"), 1}}}}});
  CHECK(task("b").first_sequence == 7);
  CHECK(task("c").first_sequence == 3);
}

}  // namespace
}  // namespace perdure::test
