#include <thread>

#include "tests/store/suite/fixture.hpp"

namespace perdure::test {
namespace {

STORE_TEST("what an owner writes is there for the next") {
  submit("a");
  const Claim first = claim();
  CHECK((first.id == "a" && first.name == "job" && first.input == "1" && first.cookie == 7));
  CHECK((!first.started && !first.snapshot_build_id && first.lease.generation == 1));
  CHECK(task("a").owner == "worker-1");
  CHECK(task("a").build_id == "build-1");
  CHECK(claim_ids().empty());

  const std::vector entries{entry(0),
                            entry(1, EntryKind::step_succeeded, std::string(100'000, '1')),
                            entry(2, EntryKind::log, "\"é\"")};
  const TaskKey key = first.lease.task;
  worker->commit({.now = now,
                  .writes = {{.lease = first.lease,
                              .entries = {entries[0]},
                              .published = {{"p", "1"}, {"q", "2"}},
                              .snapshot = snapshot_at(1)},
                             {.lease = first.lease,
                              .entries = {entries[1], entries[2]},
                              .published = {{"p", "3"}},
                              .snapshot = snapshot_at(3)}},
                  .sync = false});
  replace_worker("build-2");
  CHECK(task("a").owner.empty());

  const Claim second = claim();
  CHECK((second.started && second.entries == 3 && second.snapshot_build_id == "build-1"));
  CHECK(second.lease.generation > first.lease.generation);
  CHECK(worker->read_journal(key, 0) == entries);
  CHECK(worker->read_journal(key, 2) == std::vector{entries[2]});
  CHECK(worker->read_journal(key, 3).empty());
  const auto snapshot = worker->read_snapshot(key).value_or(StoredSnapshot{});
  CHECK(snapshot.position == 3);
  CHECK((snapshot.progress == snapshot_at(3).progress && snapshot.image == snapshot_at(3).image));
  using Values = std::map<std::string, std::string>;
  CHECK(client->read_published(key, std::nullopt) == Values{{"p", "3"}, {"q", "2"}});
  CHECK(client->read_published(key, "q") == Values{{"q", "2"}});
  CHECK(client->read_published(key, "r").empty());
  CHECK(client->builds().at(0).build_id == "build-2");
  CHECK(client->builds().at(0).tasks == 1);
  CHECK(client->settled_among(std::vector{key}).empty());

  conclude(second.lease);
  CHECK(client->read_result(key) == "2");
  CHECK_FALSE(client->read_snapshot(key));
  CHECK(client->settled_among(std::vector{key}).size() == 1);
  CHECK(client->builds().empty());
}

STORE_TEST("a long journal is read in pages") {
  const Lease lease = start("a");
  std::vector<Entry> entries;
  Batch batch{.now = now};
  for (std::size_t count = 1; entries.size() < 2500; count = count % 20 + 1) {
    TaskWrite& part = batch.writes.emplace_back(TaskWrite{lease});
    while (part.entries.size() < count) {
      part.entries.push_back(entries.emplace_back(entry(entries.size())));
    }
  }
  worker->commit(batch);
  CHECK(task("a").entries == entries.size());
  std::vector<Entry> read;
  while (read.size() < entries.size()) {
    const auto page = client->read_journal(lease.task, read.size());
    REQUIRE((!page.empty() && page.size() <= 1100));
    read.insert(read.end(), page.begin(), page.end());
  }
  CHECK((read == entries));
}

STORE_TEST("a write under a lease that has ended changes nothing") {
  const Lease lease = start("a");
  change(Signal{"a", "s", "1"});
  SECTION("released") { write({.lease = lease, .then = Release{}}); }
  SECTION("claimed again") {
    replace_worker();
    claim();
  }
  SECTION("terminated") {
    CHECK(change(Control{"a", Action::terminate}));
    CHECK(poll().lost == std::vector{lease});
    CHECK(failure("a").code == Errc::cancelled);
  }

  const std::string before = status("a");
  const Committed committed =
      worker->commit({.now = now,
                      .requests = {job("b")},
                      .writes = {{.lease = lease,
                                  .entries = {entry(0)},
                                  .consumed = {inbox("a").version},
                                  .spawns = {{job("child"), 1}},
                                  .published = {{"p", "1"}},
                                  .snapshot = snapshot_at(1),
                                  .then = Conclusion{TaskStatus::succeeded, "2"}}}});
  worker->record_crash({.lease = lease, .cause = "late", .limit = 1});
  CHECK(committed.lost == std::vector{lease});
  CHECK(status("a") == before);
  CHECK((task("a").entries == 0 && task("a").crashes == 0 && !task("a").snapshot_position));
  CHECK(inbox("a").messages.size() == 1);
  CHECK(client->read_published(lease.task, std::nullopt).empty());
  CHECK((!client->find("child") && client->find("b")));
}

STORE_TEST("a released task wakes at its time, or on news that it had not seen") {
  write({.lease = start("a"), .then = Release{now + 10s, 0}});
  CHECK((task("a").wake_at == now + 10s && poll().next_at == now + 10s));
  CHECK_FALSE(poll(0).next_at);
  now += 10s - 1us;
  CHECK(claim_ids().empty());
  now += 1us;
  write({.lease = claim().lease, .then = Release{}});
  CHECK((poll().claims.empty() && !poll().next_at));

  // The clocks of a client and a worker need not agree.
  change(Signal{"a", "s", "1"});
  now -= 1h;
  const Claim woken = claim();
  CHECK(woken.inbox_version == inbox("a").version);
  CHECK(poll().notified.empty());

  change(Signal{"a", "s", "2"});
  CHECK(poll(0).notified == std::vector{woken.lease});
  CHECK(poll(0).notified.empty());
  write({.lease = woken.lease, .then = Release{now + 1h, woken.inbox_version}});
  CHECK(claim_ids() == Ids{"a"});
}

STORE_TEST("a worker claims only its own names, and started tasks first") {
  const Lease lease = start("old");
  submit("new", {.priority = 9});
  submit("foreign", {}, "other");
  write({.lease = lease, .then = Release{now, 0}});
  replace_worker("build-1", {"job"});
  CHECK(claim_ids(0).empty());
  CHECK(claim_ids(1) == Ids{"old"});
  CHECK(claim_ids() == Ids{"new"});
  CHECK_FALSE(poll().next_at);
}

STORE_TEST("a continuation starts afresh, with its signals and published values") {
  const Lease lease = start("a");
  change(Signal{"a", "s", "1"});
  write({.lease = lease,
         .entries = {entry(0, EntryKind::log, std::string(5000, '1'))},
         .published = {{"p", "1"}},
         .snapshot = snapshot_at(1),
         .then = Continuation{"5", 40}});
  const Claim next = claim();
  CHECK((next.input == "5" && next.first_sequence == 40 && next.entries == 0));
  CHECK((!next.started && !next.snapshot_build_id && task("a").run == 2));
  CHECK(client->read_input(lease.task) == "5");
  CHECK(inbox("a").messages.size() == 1);
  CHECK(client->read_published(lease.task, "p").size() == 1);
  CHECK_FALSE(change(job("a")));

  const std::vector entries{entry(0, EntryKind::log, std::string(5000, '2'))};
  write({.lease = next.lease, .entries = entries});
  CHECK((client->read_journal(lease.task, 0) == entries));
}

STORE_TEST("a diverged task is tried again by each new worker that defines it") {
  const std::string reason = Failure{.code = Errc::diverged, .message = "why"}.to_json();
  conclude(start("a"), TaskStatus::diverged, reason);
  change(Signal{"a", "s", "1"});
  CHECK(claim_ids().empty());
  CHECK(failure("a").message == "why");
  replace_worker("build-2", {"other"});
  CHECK(status("a") == "diverged");
  replace_worker();
  conclude(claim().lease, TaskStatus::diverged, reason);
  change(Control{"a", Action::retry});
  CHECK(claim_ids() == Ids{"a"});
}

STORE_TEST("a task is parked after crashes with no successful step between them") {
  Lease lease = start("a");
  const auto crash = [&](bool distrust) {
    worker->record_crash({lease, "SIGSEGV in its body", distrust, 2});
    replace_worker();
  };
  write({.lease = lease, .snapshot = snapshot_at(0)});
  crash(true);
  const Claim wary = claim();
  CHECK(wary.distrust_snapshot);
  CHECK(task("a").crashes == 1);
  lease = wary.lease;
  write({.lease = lease,
         .entries = {entry(0, EntryKind::step_succeeded, "1")},
         .snapshot = snapshot_at(1)});
  crash(false);
  const Claim trusting = claim();
  CHECK_FALSE(trusting.distrust_snapshot);
  lease = trusting.lease;
  crash(false);

  CHECK(status("a") == "crashed");
  CHECK(failure("a").code == Errc::crashed);
  CHECK_THAT(failure("a").message, contains("SIGSEGV in its body"));
  CHECK(claim_ids().empty());
  SECTION("until it is retried") { change(Control{"a", Action::retry}); }
  SECTION("until another build joins") { replace_worker("build-2"); }
  CHECK(claim_ids() == Ids{"a"});
  CHECK(task("a").crashes == 0);
}

STORE_TEST("threads that submit the same ids make each task once") {
  constexpr int tasks = 20;
  std::vector<int> made(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(made.size());
    for (int& count : made) {
      threads.emplace_back([&, own = threads.size() < 2 ? client : Connection::open(store)] {
        for (int i = 0; i < tasks; ++i) {
          count += int{own->commit({now, {job(std::to_string(i))}}).replies.at(0).changed};
        }
      });
    }
  }
  CHECK(made[0] + made[1] + made[2] + made[3] == tasks);
  CHECK(claim_ids().size() == tasks);
}

}  // namespace
}  // namespace perdure::test
