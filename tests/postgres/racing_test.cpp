#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <set>

#include "tests/postgres/clients.hpp"
#include "tests/support/files.hpp"

namespace perdure::test::postgres_store {

namespace {

/// Calls `round(worker, number)` on four workers at once, each until it returns false.
template <class Round>
void race(const std::string& url, Round round) {
  const auto limit = std::chrono::steady_clock::now() + 120s;
  std::vector<std::future<void>> workers(4);
  for (std::size_t number = 0; number < workers.size(); ++number) {
    workers[number] = std::async(std::launch::async, [&, number] {
      const auto worker = worker_of(url, std::to_string(number));
      while (std::chrono::steady_clock::now() < limit && round(*worker, number)) {
      }
    });
  }
  for (auto& worker : workers) worker.get();
}

}  // namespace

TEST_CASE("racing workers start each task once, and exceed no limit", "[postgres]") {
  constexpr int tasks = 120;
  const std::string url = fresh_postgres_url();
  const auto client = client_of(url);
  client->limit_queue("default",
                      {.concurrency = 5, .concurrency_per_worker = 3, .concurrency_per_key = 2});
  Batch submits{.now = noon};
  for (int i = 0; i < tasks; ++i) {
    const std::string key(1, static_cast<char>('a' + i % 3));
    submits.requests.emplace_back(job(key + std::to_string(i), {.queue_key = key}));
  }
  client->commit(submits);

  // A task is counted for less time than the store counts it.
  std::mutex mutex;
  std::multiset<std::string> started;
  std::map<std::string, int> running;
  std::map<std::string, int> most;
  const auto count = [&](const Poll& poll, std::size_t worker, int change) {
    const std::lock_guard lock{mutex};
    for (const Claim& claim : poll.claims) {
      if (change > 0) started.insert(claim.id);
      for (const auto& group :
           {std::string{"all"}, claim.id.substr(0, 1), std::to_string(worker)}) {
        most[group] = std::max(most[group], running[group] += change);
      }
    }
    return started.size() < tasks;
  };
  race(url, [&](Connection& worker, std::size_t number) {
    const Poll poll = worker.poll(noon, 10);
    count(poll, number, 1);
    std::this_thread::sleep_for(10ms);
    const bool more = count(poll, number, -1);
    for (const Claim& claim : poll.claims)
      write(worker, {.lease = claim.lease, .then = Conclusion{}});
    return more;
  });

  CHECK(started.size() == tasks);
  CHECK(std::set(started.begin(), started.end()).size() == tasks);
  CHECK(most["all"] <= 5);
  for (const char* key : {"a", "b", "c"}) CHECK(most[key] <= 2);
  for (const char* worker : {"0", "1", "2", "3"}) CHECK(most[worker] <= 3);
}

TEST_CASE("racing workers share a queue's rate", "[postgres]") {
  const std::string url = fresh_postgres_url();
  const auto client = client_of(url);
  client->limit_queue("default", {.starts = 7, .per = 1min});
  for (int i = 0; i < 20; ++i) ask(*client, job(std::to_string(i)));
  std::atomic<std::size_t> claimed = 0;
  race(url, [&](Connection& worker, std::size_t) {
    const Poll poll = worker.poll(noon, 1);
    claimed += poll.claims.size();
    return poll.next_at == noon;
  });
  CHECK(claimed == 7);
}

TEST_CASE("parents and children that end at once on different workers do not deadlock",
          "[postgres]") {
  constexpr int parents = 40;
  constexpr int children = 3;
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  const auto first = worker_of(url, "first");
  for (int i = 0; i < parents; ++i) ask(*first, job(std::to_string(i)));
  for (const Claim& claim : first->poll(noon, parents).claims) {
    TaskWrite spawning{.lease = claim.lease};
    for (std::uint64_t i = 1; i <= children; ++i) {
      spawning.spawns.push_back({job(claim.id + "/" + std::to_string(i)), i});
    }
    write(*first, spawning);
  }
  // Each family is then due together, and is spread over the workers.
  first->poll(noon, parents * children);
  first->leave();
  Sql{url}(
      "UPDATE perdure.tasks SET wake_at = split_part(id, '/', 1)::int / 4 * 4 + "
      "coalesce(spawn_sequence, 0)");

  std::atomic<std::size_t> ended = 0;
  race(url, [&](Connection& worker, std::size_t) {
    Batch batch{.now = noon};
    for (const Claim& claim : worker.poll(noon, 4).claims) {
      batch.writes.push_back({.lease = claim.lease, .then = Conclusion{}});
    }
    ended += batch.writes.size() - worker.commit(batch).lost.size();
    return ended < parents * (children + 1);
  });
  CHECK(first->list({.statuses = {TaskStatus::succeeded}, .limit = 1000}).size() ==
        parents * (children + 1));
  CHECK_THAT(read_file(cluster.folder() / "log"), !contains("deadlock"));
}

TEST_CASE("a deadlock with another transaction is retried unseen", "[postgres]") {
  PostgresCluster cluster{{"deadlock_timeout=10ms"}};
  const std::string url = cluster.new_database();
  const auto client = client_of(url);
  Batch signals{.now = noon};
  for (const char* id : {"a", "b", "c"}) {
    ask(*client, job(id));
    signals.requests.emplace_back(Signal{id, "go", "1"});
  }
  std::future<Committed> commit;
  const Sql gate{url};
  const Sql other{url};
  const auto await_waiters = [&](const char* count) {
    eventually([&] { return gate("SELECT count(*) FROM pg_locks WHERE NOT granted") == count; });
  };
  gate("BEGIN; SELECT FROM perdure.tasks WHERE id = 'b' FOR UPDATE");
  other(
      "SET deadlock_timeout = '1min'; BEGIN; SELECT FROM perdure.tasks WHERE id = 'c' FOR UPDATE");

  // The gate makes the commit the one that closes the circle, and so the one that is rolled back.
  commit = std::async(std::launch::async, [&] { return client->commit(signals); });
  await_waiters("1");
  PQsendQuery(other.get(), "SELECT FROM perdure.tasks WHERE id = 'a' FOR UPDATE; COMMIT");
  await_waiters("2");
  gate("COMMIT");
  for (const Reply& reply : commit.get().replies) {
    CHECK(client->read_inbox(reply.task, 0).messages.size() == 1);
  }
  CHECK_THAT(read_file(cluster.folder() / "log"), contains("deadlock detected"));
}

}  // namespace perdure::test::postgres_store
