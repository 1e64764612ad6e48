#include <csignal>

#include "tests/postgres/clients.hpp"
#include "tests/postgres/proxy.hpp"

namespace perdure::test::postgres_store {

namespace {

constexpr Proxy::Fault cuts[] = {Proxy::Fault::lose_request, Proxy::Fault::lose_answer,
                                 Proxy::Fault::delay_request};

}  // namespace

TEST_CASE("a commit that is cut off takes effect once when it is retried", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  Proxy proxy{cluster.folder()};
  const auto worker = worker_of(proxy.route(url), "w");
  for (const Proxy::Fault fault : cuts) {
    const std::string id = std::to_string(static_cast<int>(fault));
    CAPTURE(id);
    ask(*worker, job(id));
    const Lease lease = claim_one(*worker).lease;
    TaskWrite last = step(lease, 0);
    last.then = Conclusion{TaskStatus::succeeded, "1"};
    const Batch batch{.now = noon,
                      .requests = {job("new" + id, {.start_at = noon + 1h}), Signal{id, "go", "1"}},
                      .writes = {last}};

    proxy.inject(fault, "commit");
    check_unavailable([&] { worker->commit(batch); });
    CHECK(worker->poll(noon, 1).lost.empty());
    const Committed committed = worker->commit(batch);
    ask(*worker, Control{"new" + id});
    proxy.release();

    CHECK(committed.replies.at(0).changed);
    CHECK(committed.replies.at(0).task == worker->find("new" + id).value().key);
    CHECK(committed.replies.at(1).changed);
    CHECK(committed.lost.empty());
    CHECK(worker->read_inbox(lease.task, 0).messages.size() == 1);
    CHECK(worker->read_journal(lease.task, 0) == last.entries);
    CHECK(worker->poll(noon, 1).lost.empty());
  }

  // A caller that gives up is not given the old batch's replies.
  proxy.inject(Proxy::Fault::lose_answer, "commit");
  check_unavailable([&] { ask(*worker, job("given up")); });
  const TaskKey key = ask(*worker, job("next")).task;
  CHECK(worker->find("next").value().key == key);
}

TEST_CASE("entries alone that are cut off are added once when they are retried", "[postgres]") {
  PostgresCluster cluster;
  Proxy proxy{cluster.folder()};
  const auto worker = worker_of(proxy.route(cluster.new_database()), "w");
  ask(*worker, job("a"));
  const Lease lease = claim_one(*worker).lease;
  std::uint64_t position = 0;
  for (const Proxy::Fault fault : cuts) {
    CAPTURE(position);
    proxy.inject(fault, "perdure.append");
    check_unavailable([&] { write(*worker, step(lease, position)); });
    CHECK(write(*worker, step(lease, position++)).lost.empty());
    proxy.release();
    CHECK(write(*worker, step(lease, position++)).lost.empty());
    CHECK(worker->read_journal(lease.task, 0).size() == position);
  }
}

TEST_CASE("payloads too large for one message commit with their batch", "[postgres]") {
  const std::string url = fresh_postgres_url();
  const auto worker = worker_of(url, "w");
  ask(*worker, job("a"));
  TaskWrite changes = step(claim_one(*worker).lease, 0);
  changes.snapshot = {"v1", 1, "progress", {}};
  changes.snapshot->image.resize(max_payload_bytes + 1);
  changes.snapshot->image.back() = std::byte{7};
  write(*worker, changes);

  const StoredSnapshot stored = worker->read_snapshot(changes.lease.task).value();
  CHECK(stored.progress == "progress");
  REQUIRE(stored.image.size() == max_payload_bytes + 1);
  CHECK(stored.image.back() == std::byte{7});
  CHECK(Sql{url}("SELECT count(*) FROM perdure.staged") == "0");
}

TEST_CASE("a poll that is cut off strands no task and loses no notice", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  Proxy proxy{cluster.folder()};
  const auto worker = worker_of(proxy.route(url), "w");
  ask(*worker, job("held"));
  const Lease held = claim_one(*worker).lease;
  for (const Proxy::Fault fault : cuts) {
    const std::string id = std::to_string(static_cast<int>(fault));
    CAPTURE(id);
    ask(*worker, job(id));
    ask(*worker, Signal{"held", "go", "1"});

    proxy.inject(fault, "poll");
    check_unavailable([&] { worker->poll(noon, 1); });
    CHECK(worker->poll(noon, 0).notified == std::vector{held});
    proxy.release();
    CHECK(claim_one(*worker).id == id);
  }
  CHECK(write(*worker, step(held, 0)).lost.empty());
}

TEST_CASE("a server that stops answering counts as away", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  client_of(url);
  Proxy proxy{cluster.folder()};
  const auto client = client_of(proxy.route(url), {.answer_timeout = 3s});
  proxy.inject(Proxy::Fault::freeze, "commit");
  const Error error = error_from([&] { ask(*client, job("a")); });
  CHECK(error.code() == Errc::unavailable);
  CHECK_THAT(error.what(), contains("has not answered"));
  CHECK(ask(*client, job("a")).changed);
}

TEST_CASE("a server that stops reading a large payload counts as away", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  client_of(url);
  Proxy proxy{cluster.folder()};
  const auto client = client_of(proxy.route(url), {.answer_timeout = 2s});
  Submission large = job("a");
  large.input = std::string(std::size_t{8} << 20, '1');
  proxy.inject(Proxy::Fault::freeze, "commit");
  const Error error = error_from([&] { ask(*client, large); });
  CHECK(error.code() == Errc::unavailable);
  CHECK_THAT(error.what(), contains("has not answered"));
  CHECK(client->read_input(ask(*client, large).task) == large.input);
}

TEST_CASE("workers keep their tasks when a backend's crash restarts the server", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  const auto worker = worker_of(url, "w", 1h);
  const auto rival = worker_of(url, "rival", 1h);
  ask(*worker, job("a"));
  const Lease lease = claim_one(*worker).lease;

  // The lease has run out, and the server has been up for longer than it.
  const Sql victim{url};
  const std::string started = victim("SELECT pg_postmaster_start_time()");
  eventually([&] { return victim("SELECT now() > pg_postmaster_start_time() + '2 s'") == "t"; });
  victim("UPDATE perdure.sessions SET lease = '2 s', expires_at = now() - interval '1 day'");
  ::kill(PQbackendPID(victim.get()), SIGKILL);
  eventually([&] {
    return read_file(cluster.folder() / "log").find("redo done") != std::string::npos &&
           PQping(url.c_str()) == PQPING_OK;
  });
  REQUIRE(Sql{url}("SELECT pg_postmaster_start_time()") == started);

  CHECK(rival->poll(noon, 1).claims.empty());
  CHECK(rival->find("a").value().owner == "w");
  // One lease later, a worker that has not come back is given up on.
  eventually([&] { return !rival->poll(noon, 1).claims.empty(); });
  CHECK(write(*worker, step(lease, 0)).lost == std::vector{lease});
}

TEST_CASE("workers keep their tasks through an outage longer than their lease", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  const auto worker = worker_of(url, "w", 1h);
  const auto rival = worker_of(url, "rival", 1h);
  ask(*worker, job("a"));
  const Lease lease = claim_one(*worker).lease;
  Sql{url}("UPDATE perdure.sessions SET expires_at = now() - interval '1 day'");

  cluster.stop();
  check_unavailable([&] { write(*worker, step(lease, 0)); });
  check_unavailable([&] { worker->poll(noon, 1); });
  check_unavailable([&] { worker->find("a"); });
  cluster.start();

  CHECK(rival->poll(noon, 1).claims.empty());
  CHECK(write(*worker, step(lease, 0)).lost.empty());
  CHECK(worker->poll(noon, 1).lost.empty());
  CHECK(rival->find("a").value().entries == 1);
}

TEST_CASE("a server crash that loses an unsynced commit leaves no gap in a journal", "[postgres]") {
  const bool polls_first = GENERATE(false, true);
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  const auto worker = worker_of(url, "w");
  ask(*worker, job("a"));
  const Lease lease = claim_one(*worker).lease;
  write(*worker, step(lease, 0));

  // An idle WAL writer wakes for such a commit, and would save it.
  const pid_t wal_writer =
      std::stoi(Sql{url}("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"));
  ::kill(wal_writer, SIGSTOP);
  write(*worker, step(lease, 1), false);
  ::kill(wal_writer, SIGKILL);
  cluster.crash();
  cluster.start();
  REQUIRE(worker->find("a").value().entries == 1);

  if (!polls_first) CHECK(write(*worker, step(lease, 2)).lost == std::vector{lease});
  const Poll poll = worker->poll(noon, 1);
  CHECK(poll.lost == std::vector{lease});
  REQUIRE(poll.claims.size() == 1);
  CHECK(poll.claims[0].entries == 1);
  CHECK(poll.claims[0].lease.generation == lease.generation + 1);
}

}  // namespace perdure::test::postgres_store
