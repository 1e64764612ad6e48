#include <future>

#include "tests/postgres/clients.hpp"

namespace perdure::test::postgres_store {

namespace {

/// The names of the store's tables in which some row has "secret", as text or as bytes.
std::string tables_with_secret(const Sql& sql) {
  return sql(R"(
    SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables
    WHERE schemaname = 'perdure' AND query_to_xml(
      format('SELECT t::text FROM perdure.%I t', tablename), false, false, '')::text
      ~ ('secret|' || encode('secret', 'hex')))");
}

}  // namespace

TEST_CASE("a prune leaves no copy of a task's data in any table", "[postgres]") {
  const std::string url = fresh_postgres_url();
  const Sql sql{url};
  const auto worker = worker_of(url, "w");
  const std::string secret = R"("secret")";
  for (const std::string queue : {"default", "paused"}) {
    worker->pause_queue(queue, queue == "paused");
    Submission task = job("secret in " + queue, {.queue = queue, .queue_key = "secret"});
    task.input = secret;
    ask(*worker, task);
    ask(*worker, Signal{task.id, "go", secret, "secret"});
  }
  TaskWrite changes = step(claim_one(*worker).lease, 0);
  changes.entries[0].payload = secret;
  changes.published["progress"] = secret;
  changes.snapshot = {"v1", 1, secret, {}};
  write(*worker, changes);
  // As a client does before a large batch, and this one is killed then.
  sql(R"(CALL perdure.run('stage', '{"version": 2, "session": 9, "acknowledged": 0, "batch": 1,
                                    "number": 1}', 'secret', NULL, NULL))");
  REQUIRE(tables_with_secret(sql) ==
          "journal lanes messages payloads published signal_keys snapshots staged tasks");

  write(*worker, {.lease = changes.lease, .then = Conclusion{.result = secret}});
  ask(*worker, Control{"secret in paused"});
  ask(*worker, job("kept"));
  sql("ANALYZE");
  CHECK(worker->prune(noon + 1s, {}) == 2);
  CHECK(tables_with_secret(sql) == "");
  CHECK(sql("SELECT count(*) FROM pg_stats s JOIN information_schema.columns ON table_name = "
            "tablename AND column_name = attname WHERE data_type = 'bytea' AND s::text ~ "
            "encode('secret', 'hex')") == "0");
  CHECK(claim_one(*worker).id == "kept");
}

TEST_CASE("a prune waits for entries that a terminated task's worker is adding", "[postgres]") {
  const std::string url = fresh_postgres_url();
  const auto worker = worker_of(url, "w");
  const auto client = client_of(url);
  ask(*client, job("a"));
  claim_one(*worker);

  std::future<std::uint64_t> pruning;
  // As the worker does, but held open.
  const Sql appending{url};
  REQUIRE(appending(R"(BEGIN; SELECT perdure.append(id, epoch, batch, batch + 1, true, '{1}', '{1}',
    '{1}', '{0}', '{1}', '{0}', '{1}', '{step}', '{secret}') FROM perdure.sessions WHERE live)") ==
          "t");
  ask(*client, Control{"a", Control::Action::terminate});
  pruning = std::async(std::launch::async, [&] { return client->prune(noon + 1s, {}); });
  appending.await_blocked(1);
  appending("COMMIT");
  CHECK(pruning.get() == 1);
  CHECK(tables_with_secret(appending) == "");
}

TEST_CASE("a batch whose staged payload was pruned has to be sent again", "[postgres]") {
  const std::string url = fresh_postgres_url();
  client_of(url);
  const Sql sql{url};
  const std::string session =
      R"("version": 2, "session": 9, "acknowledged": 0, "batch": 1, "now": 0)";
  sql("CALL perdure.run('stage', '{" + session + R"(, "number": 1}', '1', NULL, NULL))");
  const auto client = client_of(url);
  ask(*client, job("a"));
  client->prune(noon, {});
  CHECK_THAT(sql.error_of("CALL perdure.run('commit', '{" + session + R"(, "staged": true,
    "requests": [{"id": "a", "name": "go", "key": "", "payload": 1}]}', '', NULL, NULL))"),
             contains("must be sent again"));
}

}  // namespace perdure::test::postgres_store
