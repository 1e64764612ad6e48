// The store behind PgBouncer.

#include <poll.h>

#include "tests/postgres/clients.hpp"
#include "tests/postgres/pgbouncer.hpp"

namespace perdure::test::postgres_store {

TEST_CASE("tasks run behind a pooler that gives each transaction another backend", "[postgres]") {
  const std::string mode = GENERATE("session", "transaction");
  CAPTURE(mode);
  PostgresCluster cluster;
  const PgBouncer pooler{cluster, "server_round_robin = 1\npool_mode = " + mode};
  const std::string url = through(cluster.new_database(), {pooler.folder()});
  const Sql service{url};
  // The open transaction makes the pool start a second backend.
  service("BEGIN");
  const auto worker = client_of(url, {.listen = false});
  service("COMMIT");
  worker->join({.id = "w", .build_id = "v1", .names = {"job"}});

  service("BEGIN");
  PostgresTransaction{service.get()}.submit("job", "a", 1);
  service("COMMIT");
  const Lease lease = claim_one(*worker).lease;
  write(*worker, step(lease, 0), false);
  write(*worker, step(lease, 1));
  ask(*client_of(url), Signal{"a", "go", "1"});
  CHECK(worker->poll(noon, 0).notified == std::vector{lease});
  const std::string result(std::size_t{4} << 20, '2');
  CHECK(write(*worker, {.lease = lease, .then = Conclusion{.result = result}}).lost.empty());
  CHECK(worker->read_journal(lease.task, 0).size() == 2);
  CHECK(worker->read_result(lease.task) == result);
  CHECK(worker->prune(noon + 1s, {}) == 1);

  // The pool's other users find nothing of the store's in their backends.
  for (int i = 0; i < 4; ++i) {
    CHECK(service("SELECT count(*) FROM pg_settings WHERE source = 'session' "
                  "AND name <> 'application_name'") == "0");
  }
}

TEST_CASE("a worker behind a pooler in session mode is woken by new work", "[postgres]") {
  const std::string pool_size = GENERATE("1", "5");
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  const PgBouncer pooler{cluster, "pool_mode = session\ndefault_pool_size = " + pool_size};
  const auto worker = worker_of(through(url, {pooler.folder()}), "w");
  pollfd bell{worker->wakeup().descriptor, POLLIN, 0};
  eventually([&] { return worker->poll(noon, 0), ::poll(&bell, 1, 0) == 0; });
  ask(*client_of(url), job("a"));
  CHECK(::poll(&bell, 1, 30'000) == 1);
}

TEST_CASE("a worker that would listen behind a pooler in transaction mode is refused",
          "[postgres]") {
  const std::string round_robin = GENERATE("0", "1");
  PostgresCluster cluster;
  const PgBouncer pooler{cluster, "pool_mode = transaction\nserver_round_robin = " + round_robin};
  const std::string url = through(cluster.new_database(), {pooler.folder()});
  const Sql service{url};
  service("BEGIN");
  client_of(url);
  service("COMMIT");

  const Error error = error_from([&] { worker_of(url, "w"); });
  CHECK(error.code() == Errc::invalid_argument);
  CHECK_THAT(error.what(), contains("transaction mode") && contains("listen to false"));
  CHECK(service("SELECT count(*) FROM perdure.sessions") == "0");
}

TEST_CASE("the primary is found among poolers that remember the roles before a failover",
          "[postgres]") {
  PostgresCluster primary;
  const std::string direct = primary.new_database();
  client_of(direct);
  PostgresCluster standby{PostgresCluster::StandbyOf{primary}};
  const PgBouncer before_primary{primary, "pool_mode = transaction\nquery_wait_timeout = 1"};
  const PgBouncer before_standby{standby, "pool_mode = transaction"};
  const auto client =
      client_of(through(direct, {before_standby.folder(), before_primary.folder()}));
  CHECK(ask(*client, job("a")).changed);

  primary.crash();
  standby.promote();
  check_unavailable([&] { ask(*client, job("b")); });
  CHECK(ask(*client, job("b")).changed);
}

}  // namespace perdure::test::postgres_store
