#include "tests/store/suite/fixture.hpp"

namespace perdure::test {
namespace {

STORE_TEST("a submitted task reads back as it was given") {
  const std::string id = "it's \"ü\"; -- %_\\";
  const Submission submission{
      id, "job", R"({"a":"\u0000"})", ~std::uint64_t{0}, {"q'", "k'", -5, now + 1s, now + 2s}};
  const Reply reply = ask(submission);
  const TaskRecord record = task(id);
  CHECK(reply.changed);
  CHECK(reply.task == record.key);
  CHECK(reply.cookie == submission.cookie);
  CHECK(record.cookie == submission.cookie);
  CHECK(record.name == "job");
  CHECK(status(id) == "pending");
  CHECK(record.options.queue == "q'");
  CHECK(record.options.queue_key == "k'");
  CHECK(record.options.priority == -5);
  CHECK((record.options.start_at == now + 1s && record.options.deadline == now + 2s));
  CHECK((record.submitted_at == now && record.wake_at == now + 1s && !record.ended_at));
  CHECK(record.generation == 0);
  CHECK((record.owner + record.parent + record.build_id).empty());
  CHECK(client->read_input(record.key) == submission.input);
  CHECK_FALSE(client->find("it's"));
}

STORE_TEST("the same id gives the same task, and another name or input is a conflict") {
  const Reply first = ask(job("a"));
  Submission again = job("a", {.priority = 9});
  again.cookie = 8;
  const Reply second = ask(again);
  CHECK((!second.error && !second.changed && second.task == first.task));
  CHECK(second.cookie == 7);
  CHECK(task("a").options.priority == 0);

  const Error other_name = refusal_of(job("a", {}, "other"));
  CHECK(other_name.code() == Errc::conflict);
  CHECK_THAT(other_name.what(), contains(R"(named "job", not "other")"));
  again.input = "2";
  CHECK_THAT(refusal_of(again).what(), contains("another input"));
}

STORE_TEST("a refused request leaves the rest of its batch alone") {
  const auto replies = client
                           ->commit({.now = now,
                                     .requests = {Signal{"a", "s", "1"}, job("a"), job("a"),
                                                  Control{"b"}, Signal{"a", "s", "2"}}})
                           .replies;
  std::string outcomes;
  for (const Reply& reply : replies) {
    outcomes += reply.error ? (reply.error->code() == Errc::unknown_task ? '?' : '!')
                            : (reply.changed ? '+' : '=');
  }
  CHECK(outcomes == "?+=?+");
  CHECK(inbox("a").messages.size() == 1);
}

STORE_TEST("a name is checked once a worker has joined, against all that were ever defined") {
  replace_worker("build-2", {"third"});
  CHECK(client->definitions() == Ids{"job", "other", "third"});
  submit("a");
  Submission typo = job("b", {}, "jbo");
  const Error error = refusal_of(typo);
  CHECK(error.code() == Errc::unknown_task);
  CHECK_THAT(error.what(), contains(R"("job", "other", "third")"));

  CHECK(Connection::open(fresh_store())->commit({now, {typo}}).replies.at(0).changed);
  typo.check_name = false;
  CHECK(change(typo));
}

STORE_TEST("signals keep their order, and a key counts for the task's whole life") {
  const Lease lease = start("a");
  CHECK(change(Signal{"a", "s", "1", "key"}));
  CHECK_FALSE(change(Signal{"a", "s", "2", "key"}));
  now += 1s;
  CHECK(change(Signal{"a", "t", "3", "key"}));
  CHECK(change(Signal{"a", "s", "4"}));
  CHECK(change(Signal{"a", "s", "4"}));

  const Inbox all = inbox("a");
  std::string seen;
  for (const Message& message : all.messages) seen += message.name + message.payload;
  REQUIRE(seen == "s1t3s4s4");
  CHECK(all.version == all.messages[3].number);
  CHECK((all.messages[0].sent_at == now - 1s && all.messages[1].sent_at == now));
  CHECK(client->read_inbox(lease.task, all.messages[1].number).messages.size() == 2);

  write({.lease = lease, .consumed = {all.messages[0].number, all.messages[2].number}});
  CHECK(inbox("a").messages.size() == 2);
  CHECK(inbox("a").version == all.version);
  conclude(lease);
  CHECK_FALSE(change(Signal{"a", "s", "1", "key"}));
  CHECK(refusal_of(Signal{"a", "s", "1"}).code() == Errc::invalid_state);
}

STORE_TEST("a signal that is set aside gives up its key, and no other") {
  const Lease lease = start("a");
  submit("b");
  const Signal unread{"a", "s", "1", "key"};
  const Signal others[] = {
      {"a", "s", "1", "taken"}, {"a", "t", "1", "key"}, {"b", "s", "1", "key"}};
  change(unread);
  change(Signal{"a", "s", "1"});
  for (const Signal& signal : others) change(signal);
  const auto messages = inbox("a").messages;
  REQUIRE(messages.size() == 4);
  write({.lease = lease,
         .consumed = {messages[0].number, messages[1].number, messages[2].number},
         .set_aside = {messages[0].number, messages[1].number}});

  for (const Signal& signal : others) CHECK_FALSE(change(signal));
  CHECK(change(Signal{"a", "s", "2", "key"}));
  CHECK_FALSE(change(unread));
  REQUIRE(inbox("a").messages.size() == 2);
  CHECK(inbox("a").messages[1].payload == "2");
}

STORE_TEST("a cancel ends a task that has not started, and asks one that has") {
  const Lease lease = start("started");
  submit("pending");
  CHECK(change(Control{"pending", Action::cancel}));
  CHECK(status("pending") == "cancelled");
  CHECK(failure("pending").code == Errc::cancelled);
  CHECK((task("pending").ended_at == now));
  CHECK_FALSE(change(Control{"pending", Action::cancel}));

  write({.lease = lease, .then = Release{}});
  change(Control{"started", Action::pause});
  CHECK(change(Control{"started", Action::cancel}));
  CHECK_FALSE(change(Control{"started", Action::cancel}));
  CHECK(status("started") == "running");
  CHECK((inbox("started").cancel_requested && !inbox("started").paused));
  CHECK(claim_ids() == Ids{"started"});
}

STORE_TEST("a paused task is not claimed, and its signals wait") {
  const Lease lease = start("a");
  submit("b");
  for (const char* id : {"a", "b"}) {
    CHECK(change(Control{id, Action::pause}));
    CHECK_FALSE(change(Control{id, Action::pause}));
    CHECK(status(id) == "paused");
  }
  CHECK(poll().notified == std::vector{lease});
  CHECK(inbox("a").paused);
  write({.lease = lease, .then = Release{now, inbox("a").version}});
  change(Signal{"a", "s", "1"});
  CHECK(claim_ids().empty());

  for (const char* id : {"a", "b"}) CHECK(change(Control{id, Action::resume}));
  CHECK_FALSE(change(Control{"a", Action::resume}));
  CHECK(status("a") + status("b") == "runningpending");
  CHECK(claim_ids() == Ids{"a", "b"});
  conclude(lease_of("a"));
  CHECK(refusal_of(Control{"a", Action::pause}).code() == Errc::invalid_state);
}

STORE_TEST("retrying a failed task revives only the steps that failed last") {
  using enum EntryKind;
  const Lease lease = start("a");
  CHECK(refusal_of(Control{"a", Action::retry}).code() == Errc::invalid_state);
  std::vector<Entry> journal;
  for (const auto kind :
       {step, step_failed, step, step, attempt_failed, step_failed, log, step_failed, log}) {
    journal.push_back(entry(journal.size(), kind, "1"));
  }
  write({.lease = lease, .entries = journal, .then = Conclusion{TaskStatus::failed, "0"}});

  CHECK(change(Control{"a", Action::retry}));
  journal[5].kind = journal[7].kind = step_revived;
  CHECK(client->read_journal(lease.task, 0) == journal);
  CHECK(status("a") == "pending");
  CHECK_FALSE(task("a").ended_at);
  CHECK(client->read_result(lease.task).empty());
  const Claim again = claim();
  CHECK(again.started);
  CHECK(again.entries == journal.size());
}

}  // namespace
}  // namespace perdure::test
