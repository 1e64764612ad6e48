#include <map>
#include <random>

#include "tests/store/suite/fixture.hpp"
#include "tests/support/journal.hpp"

namespace perdure::test {

STORE_TEST("many tasks' journals stay apart and whole, through every kind of write") {
  const unsigned seed = GENERATE(1U, 2U);
  CAPTURE(seed);
  std::mt19937 random{seed};
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  // The first seed fills SQLite's log by its rows, and the second by its bytes.
  const int commits = seed == 1 ? 1200 : 300;
  const auto payload = [&]() -> std::string {
    if (seed == 2 && one_in(4)) return std::string(random() % 20'000, '7');
    return one_in(2) ? "" : R"("$$ {a,\"'\\ é")";
  };

  const Ids ids{"a", "b", "c", "d", "e"};
  std::map<std::string, Lease> leases;
  std::map<std::string, std::vector<Entry>> expected;
  for (const auto& id : ids) leases[id] = start(id);
  const auto claim_all = [&] {
    for (const Claim& found : poll().claims) {
      leases[found.id] = found.lease;
      REQUIRE(found.entries == expected[found.id].size());
    }
  };

  for (int commit = 0; commit < commits; ++commit) {
    CAPTURE(commit);
    Batch batch{.now = now, .sync = false};
    auto after = expected;
    for (auto writes = 1 + random() % 3; writes != 0; --writes) {
      const std::string& id = ids[random() % ids.size()];
      TaskWrite& added = batch.writes.emplace_back(TaskWrite{.lease = leases[id]});
      for (auto entries = 1 + random() % 2; entries != 0; --entries) {
        added.entries.push_back(entry(after[id].size(), EntryKind::step, payload()));
        added.entries.back().name = one_in(2) ? "NULL" : R"(a "b", \c $$ ü)";
        after[id].push_back(added.entries.back());
      }
    }
    if (one_in(50)) {
      batch.writes.push_back({leases["a"], {entry(after["a"].size() + 1)}});
      REQUIRE(error_from([&] { worker->commit(batch); }).code() == Errc::invalid_argument);
      continue;
    }
    REQUIRE(worker->commit(batch).lost.empty());
    expected = std::move(after);

    const std::string& id = ids[random() % ids.size()];
    if (one_in(30)) {
      expected[id].clear();
      REQUIRE(write({.lease = leases[id], .then = Continuation{"1", 1}}));
      claim_all();
    } else if (one_in(200)) {
      replace_worker();
      claim_all();
    } else if (one_in(15)) {
      const auto from = static_cast<std::ptrdiff_t>(random() % (expected[id].size() + 1));
      REQUIRE((whole_journal(*client, leases[id].task, static_cast<std::uint64_t>(from)) ==
               std::vector(expected[id].begin() + from, expected[id].end())));
    }
  }
  for (const auto& id : ids) {
    CHECK(task(id).entries == expected[id].size());
    CHECK((whole_journal(*client, leases[id].task) == expected[id]));
  }
}

STORE_TEST("a lease that has served for many writes ends at once, whoever ends it") {
  const Lease lease = start("a");
  for (std::uint64_t position = 0; position < 3; ++position)
    REQUIRE(write({lease, {entry(position)}}));
  const Batch termination{.now = now, .requests = {Control{"a", Action::terminate}}};
  SECTION("another connection") { client->commit(termination); }
  SECTION("its own connection") { worker->commit(termination); }
  SECTION("its release") { write({.lease = lease, .then = Release{}}); }
  SECTION("a crash") { worker->record_crash({.lease = lease, .cause = "SIGSEGV", .limit = 1}); }
  CHECK_FALSE(write({lease, {entry(3)}}));
  CHECK(task("a").entries == 3);
}

STORE_TEST("a retry revives the last failed steps, however large the entries between them") {
  const Lease lease = start("a");
  const std::string large(40'000, '7');
  using enum EntryKind;
  std::vector entries{entry(0, step_failed), entry(1, step, large),
                      entry(2, step_failed), entry(3, step_succeeded, large),
                      entry(4, log),         entry(5, step_failed)};
  REQUIRE(write({lease, entries}));
  conclude(lease, TaskStatus::failed, Failure{}.to_json());
  REQUIRE(change(Control{"a", Action::retry}));
  entries[2].kind = entries[5].kind = step_revived;
  CHECK((whole_journal(*worker, lease.task) == entries));
}

}  // namespace perdure::test
