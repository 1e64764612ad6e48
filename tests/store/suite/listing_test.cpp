#include <random>

#include "tests/store/suite/fixture.hpp"

namespace perdure::test {
namespace {

bool passes(const TaskFilter& filter, const TaskRecord& task) {
  return (filter.statuses.empty() ||
          std::count(filter.statuses.begin(), filter.statuses.end(), task.status) != 0) &&
         (filter.name.empty() || filter.name == task.name) &&
         (filter.queue.empty() || filter.queue == task.options.queue) &&
         task.id.starts_with(filter.id_prefix) &&
         task.submitted_at >= filter.submitted_since.value_or(TimePoint::min()) &&
         task.submitted_at < filter.submitted_before.value_or(TimePoint::max()) &&
         task.key > filter.after;
}

STORE_TEST("a listing has exactly the first tasks that pass its filter") {
  std::mt19937 random{1};
  const auto one_of = [&](const Ids& choices) { return choices[random() % choices.size()]; };
  for (int group = 0; group < 40; ++group) {
    // The clock mostly advances.
    Batch batch{.now = now + 1s * (group - random() % 4), .sync = false};
    for (int i = 0; i < 20; ++i) {
      const auto id =
          one_of({"a", "a", "a", "ab", "A", "a%", "é"}) + std::to_string(group * 20 + i);
      batch.requests.emplace_back(job(id, {one_of({"q", "r"})}, one_of({"job", "other"})));
      if (i % 3 == 0)
        batch.requests.emplace_back(Control{id, i % 2 ? Action::pause : Action::cancel});
    }
    client->commit(batch);
  }
  client->prune(now + 20s, {});
  const auto all = client->list({.limit = 1000});
  REQUIRE(all.size() > 600);

  int found = 0;
  for (int trial = 0; trial < 200; ++trial) {
    CAPTURE(trial);
    TaskFilter filter{.name = one_of({"", "", "job"}),
                      .queue = one_of({"", "", "r"}),
                      .id_prefix = one_of({"", "", "a", "a", "ab", "a%", "a_", "é", "a77"}),
                      .limit = std::size_t{1} << random() % 9};
    while (random() % 2) filter.statuses.push_back(static_cast<TaskStatus>(1 + random() % 8));
    if (random() % 3 == 0) filter.submitted_since = now + 1s * (random() % 42);
    if (random() % 3 == 0) filter.submitted_before = now + 1s * (random() % 42);
    if (random() % 3 == 0) filter.after = all[random() % all.size()].key;

    Ids expected;
    for (const TaskRecord& one : all) {
      if (passes(filter, one) && expected.size() < filter.limit) expected.push_back(one.id);
    }
    Ids listed;
    for (const TaskRecord& one : client->list(filter)) listed.push_back(one.id);
    REQUIRE(listed == expected);
    found += int{!listed.empty()};
  }
  CHECK(found > 50);
}

STORE_TEST("pruning removes ended tasks with all they have, and frees their ids") {
  start("unfinished");
  conclude(start("failed"), TaskStatus::failed);
  const Lease lease = start("done");
  change(Signal{"done", "s", "1", "key"});
  write({.lease = lease, .entries = {entry(0)}, .published = {{"p", "1"}}});
  conclude(lease);

  CHECK(client->prune(now, {}) == 0);
  CHECK(client->prune(now + 1s, {.name = "other"}) == 0);
  CHECK(client->prune(now + 1s, {.queue = "other"}) == 0);
  CHECK(client->prune(now + 1s, {.id_prefix = "un"}) == 0);
  CHECK(client->prune(now + 1s, {.statuses = {TaskStatus::succeeded, TaskStatus::running}}) == 1);
  CHECK_FALSE(client->find("done"));
  CHECK(client->read_input(lease.task).empty());
  CHECK(client->read_result(lease.task).empty());
  CHECK(client->read_journal(lease.task, 0).empty());
  CHECK(client->read_inbox(lease.task, 0).messages.empty());
  CHECK(client->read_published(lease.task, std::nullopt).empty());
  CHECK(client->settled_among(std::vector{lease.task}).size() == 1);

  CHECK(start("done").task > lease.task);
  CHECK(change(Signal{"done", "s", "1", "key"}));
  CHECK(client->prune(TimePoint::max(), {.limit = 0}) == 1);
}

}  // namespace
}  // namespace perdure::test
