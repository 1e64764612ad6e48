// The store with a streaming standby, and under a publication.

#include <functional>
#include <future>

#include "tests/postgres/clients.hpp"
#include "tests/postgres/pgbouncer.hpp"

namespace perdure::test::postgres_store {

namespace {

/// A primary with a store, whose commits wait for its standby.
struct SynchronousPair {
  PostgresCluster primary;
  std::string url = primary.new_database();
  std::shared_ptr<Connection> creator = client_of(url);
  PostgresCluster standby{PostgresCluster::StandbyOf{primary}};
  Sql admin{url + "&options=-c%20synchronous_commit%3Dlocal"};

  SynchronousPair() {
    admin("ALTER SYSTEM SET synchronous_standby_names = '*'");
    // The checkpointer is what tells backends to wait, and it reloads before it takes a checkpoint.
    admin("SELECT pg_reload_conf()");
    eventually([&] { return admin("SELECT sync_state FROM pg_stat_replication") == "sync"; });
    admin("CHECKPOINT");
  }

  /// Runs `operation`, and calls `function` on each backend that waits for the standby meanwhile.
  Error interrupted_by(const std::string& function, const std::function<void()>& operation) const {
    auto call = std::async(std::launch::async, operation);
    while (call.wait_for(5ms) != std::future_status::ready) {
      admin("SELECT " + function + "(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    }
    return error_from([&] { call.get(); });
  }
};

}  // namespace

TEST_CASE_METHOD(SynchronousPair,
                 "a submit whose wait for the standby times out is not acknowledged",
                 "[postgres]") {
  const bool pooled = GENERATE(false, true);
  const PgBouncer pooler{primary, "pool_mode = transaction"};
  admin("ALTER ROLE perdure SET statement_timeout = '1s'");
  admin("ALTER ROLE perdure SET client_min_messages = error");
  const std::string route = pooled ? through(url, {pooler.folder()}) : url;
  const auto client = client_of(route);
  standby.stop();

  // On a busy machine, the time may run out before the commit.
  eventually([&] {
    const Error error = error_from([&] { ask(*client, job("a")); });
    REQUIRE(error.code() == Errc::unavailable);
    return std::string{error.what()}.find("synchronous standby") != std::string::npos;
  });
  REQUIRE(admin("SELECT count(*) FROM perdure.tasks") == "1");
  // Neither its retry nor another client's submit may take the primary's word for it.
  check_unavailable([&] { ask(*client, job("a")); });
  check_unavailable([&] { ask(*client_of(route), job("a")); });

  standby.start();
  eventually([&] { return admin("SELECT sync_state FROM pg_stat_replication") == "sync"; });
  admin("ALTER ROLE perdure RESET statement_timeout");
  std::optional<Reply> reply;
  eventually([&] {
    try {
      reply = ask(*client, job("a"));
    } catch (const Error& error) {
      REQUIRE(error.code() == Errc::unavailable);
    }
    return reply.has_value();
  });
  CHECK(reply.value_or(Reply{}).changed);
  primary.crash();
  standby.promote();
  CHECK(client_of(through(url, {standby.folder()}))->find("a").has_value());
}

TEST_CASE_METHOD(SynchronousPair,
                 "no write is acknowledged whose wait for the standby is cut short", "[postgres]") {
  const std::string function = GENERATE("pg_cancel_backend", "pg_terminate_backend");
  CAPTURE(function);
  admin("ALTER ROLE perdure SET client_min_messages = error");
  const auto worker = worker_of(url, "w");
  const auto second = worker_of(url, "second");
  const auto client = client_of(url);
  for (const char* id : {"held", "ended", "pending"}) ask(*client, job(id));
  const Lease lease = claim_one(*worker).lease;
  ask(*client, Control{"ended"});
  standby.stop();

  const std::map<std::string, std::function<void()>> writes{
      {"entries", [&] { write(*worker, step(lease, 0)); }},
      {"claim", [&] { second->poll(noon, 1); }},
      {"signal",
       [&] {
         ask(*client, Signal{"held", "go", "1", "key"});
       }},
      {"prune", [&] { client->prune(noon + 1s, {}); }},
      {"queue", [&] { client->pause_queue("other", true); }},
      {"service's submit", [&] { PostgresTransaction{Sql{url}.get()}.submit("job", "new", 1); }},
      {"service's signal",
       [&] { PostgresTransaction{Sql{url}.get()}.signal("held", "go", 1, {"other key"}); }}};
  for (const auto& one : writes) {
    // The second time, it finds its work done on the primary.
    for (const int attempt : {1, 2}) {
      CAPTURE(one.first, attempt);
      CHECK(interrupted_by(function, one.second).code() == Errc::unavailable);
    }
  }

  standby.start();
  CHECK(write(*worker, step(lease, 0)).lost.empty());
  CHECK(claim_one(*second).id == "pending");
  primary.crash();
  standby.promote();
  const auto survivor = client_of(through(url, {standby.folder()}));
  CHECK(survivor->read_journal(lease.task, 0).size() == 1);
  CHECK(survivor->find("pending").value().owner == "second");
}

TEST_CASE_METHOD(SynchronousPair, "workers follow a failover, and keep their tasks through it",
                 "[postgres]") {
  const TempDir nowhere;
  const std::string both = through(url, {nowhere.path(), standby.folder(), primary.folder()});
  const auto worker = worker_of(both, "w", 1h);
  const auto rival = worker_of(both + "&target_session_attrs=prefer-standby", "rival", 1h);
  ask(*worker, job("a"));
  const Lease lease = claim_one(*worker).lease;
  write(*worker, step(lease, 0));

  // The lease has run out, and the standby has been up for longer than it.
  const Sql on_standby{through(url, {standby.folder()})};
  eventually(
      [&] { return on_standby("SELECT now() > pg_postmaster_start_time() + '2 s'") == "t"; });
  Sql{url}("UPDATE perdure.sessions SET lease = '2 s', expires_at = now() - interval '1 day'");
  primary.crash();
  const Error between = error_from([&] { client_of(both); });
  CHECK(between.code() == Errc::unavailable);
  CHECK_THAT(between.what(), contains("standby") && contains(primary.folder()));
  check_unavailable([&] { write(*worker, step(lease, 1)); });
  standby.promote();

  CHECK(rival->poll(noon, 1).claims.empty());
  CHECK(write(*worker, step(lease, 1)).lost.empty());
  CHECK(on_standby("SELECT count(*) FROM perdure.journal") == "2");
}

TEST_CASE("the store works under a publication of all tables", "[postgres]") {
  PostgresCluster cluster{{"wal_level=logical"}};
  const std::string url = cluster.new_database();
  const Sql sql{url};
  sql("CREATE PUBLICATION everything FOR ALL TABLES");
  const auto worker = worker_of(url, "w");
  ask(*worker, job("a"));
  const Lease lease = claim_one(*worker).lease;
  ask(*worker, Signal{"a", "go", "1"});
  CHECK(worker->poll(noon, 0).notified == std::vector{lease});
  write(*worker, {.lease = lease, .then = Conclusion{}});
  CHECK(worker->prune(noon + 1s, {}) == 1);
  worker->leave();

  CHECK(sql(R"(DO $$ DECLARE name text; BEGIN
                 FOR name IN SELECT tablename FROM pg_publication_tables LOOP
                   EXECUTE format('DELETE FROM perdure.%I', name);
                 END LOOP; END $$;
               SELECT count(*) > 10 FROM pg_publication_tables)") == "t");
}

}  // namespace perdure::test::postgres_store
