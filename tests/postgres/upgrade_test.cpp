// From the store of release 0.1. tests/tasks/kept_formats_test.cpp has its tasks finished.

#include <future>

#include "runtime/store/stored_messages.hpp"
#include "tests/postgres/clients.hpp"
#include "tests/postgres/pgbouncer.hpp"
#include "tests/support/process.hpp"

namespace perdure::test::postgres_store {

namespace {

/// What release 0.1 sends to submit the task "late".
constexpr const char* old_arguments = R"('{"session": 9, "batch": 1, "acknowledged": 0, "epoch": 1,
  "now": 0, "requests": [[{"id": "late", "name": "ship", "input": [0, 1], "input_size": 1,
  "cookie": 7, "check_name": true, "queue": "default", "tenant": "", "priority": 0}]]}', '1')";

std::string old_call(const std::string& operation) {
  return "CALL perdure.run('" + operation + "', " + old_arguments + ", NULL, NULL)";
}

std::string old_service_call() {
  return std::string{"SELECT perdure.answer_service("} + old_arguments + ')';
}

/// All of a database but the random keys of newer versions of pg_dump.
std::string dump_of(const std::string& url, const std::string& option) {
  const Outcome outcome = run({"pg_dump", option, url});
  REQUIRE(outcome.status == 0);
  std::string dump;
  for (const std::string& line : lines_of(outcome.out)) {
    if (!line.starts_with("\\restrict") && !line.starts_with("\\unrestrict")) dump += line + '\n';
  }
  return dump;
}

struct OldStore {
  PostgresCluster cluster{{"wal_level=logical"}};
  std::string url = cluster.new_database();
  Sql sql{url};

  OldStore() { load(url); }

  static void load(const std::string& into) {
    Sql{into}(read_file(source_dir() / "tests/formats/0.1/store.sql") +
              "UPDATE perdure.sessions SET expires_at = now() - interval '1 day'");
  }

  [[nodiscard]] std::string version() const { return sql("SELECT version FROM perdure.store"); }

  [[nodiscard]] std::shared_ptr<Connection> new_worker() const {
    auto worker = client_of(url);
    worker->join({.id = "w", .build_id = "v2", .names = {"fulfil", "ship"}});
    return worker;
  }
};

}  // namespace

TEST_CASE_METHOD(OldStore, "an upgraded store has the schema of a new one", "[postgres]") {
  const std::string fresh = cluster.new_database();
  for (const std::string& database : {url, fresh}) {
    Sql{database}("CREATE PUBLICATION everything FOR ALL TABLES");
    client_of(database);
  }
  CHECK(version() == "2");
  CHECK(lines_of(dump_of(url, "--schema-only")) == lines_of(dump_of(fresh, "--schema-only")));
  const std::string rules =
      R"(SELECT (SELECT array_agg(c ORDER BY c) FROM perdure.cancellations c)::text
    || (SELECT array_agg(e ORDER BY e) FROM perdure.control_effects e)::text)";
  CHECK(sql(rules) == Sql{fresh}(rules));
}

TEST_CASE_METHOD(OldStore, "the tasks of an upgraded store go on under the new rules",
                 "[postgres]") {
  sql("UPDATE perdure.tasks SET id = 'new/6' WHERE id = 'done/6'");
  sql(R"(UPDATE perdure.payloads SET input = '{"cents":99}' WHERE task = 5;
         UPDATE perdure.tasks SET input_size = 12 WHERE key = 5;
         ANALYZE; CREATE VIEW outcomes AS SELECT result FROM perdure.payloads)");
  const auto worker = new_worker();
  CHECK(sql("SELECT count(*) FROM pg_stats WHERE attname IN ('input', 'payload')") == "0");

  Submission again{.id = "new", .name = "fulfil", .input = {}, .cookie = 7};
  again.input = store_message({"shop.Order", "\x08\x63"}, {{"cents", 99}}).dump();
  CHECK_FALSE(ask(*worker, again).error);
  again.input = store_message({"shop.Order", "\x08\x62"}, {{"cents", 98}}).dump();
  CHECK(ask(*worker, again).error);

  worker->pause_queue("later", false);
  std::map<std::string, Claim> claims;
  for (const Claim& claim : worker->poll(noon, 10).claims) claims[claim.id] = claim;
  CHECK(claims["held"].entries == 13);
  CHECK(claims["new"].first_sequence == 7);
  CHECK(write(*worker, {.lease = claims["held"].lease, .consumed = {1}, .set_aside = {1}})
            .lost.empty());
  CHECK(worker->read_inbox(claims["held"].lease.task, 0).messages.empty());
}

TEST_CASE_METHOD(OldStore, "a store is not upgraded while a worker of 0.1 is alive", "[postgres]") {
  // The second one is waiting for a server that has just started.
  const std::string expiry =
      GENERATE("now() + lease", "pg_postmaster_start_time() - interval '1 s'");
  sql("UPDATE perdure.sessions SET lease = '1 h'; UPDATE perdure.sessions SET expires_at = " +
      expiry);
  const std::string before = dump_of(url, "--inserts");

  const Error error = error_from([&] { client_of(url); });
  CHECK(error.code() == Errc::store_in_use);
  CHECK_THAT(error.what(), contains("perdure 0.1 are alive (host:23710:610c0695); stop them"));
  CHECK(dump_of(url, "--inserts") == before);

  sql("UPDATE perdure.sessions SET live = false");
  client_of(url);
  CHECK(version() == "2");
}

TEST_CASE_METHOD(OldStore, "a worker of 0.1 that joins as the upgrade begins stops it",
                 "[postgres]") {
  std::future<void> opening;
  const Sql joining{url};
  joining(
      R"(BEGIN; SELECT perdure.join_store('{"session": 9, "acknowledged": 0, "epoch": 1, "now": 0,
    "worker_id": "joiner", "build_id": "v1", "names": ["ship"], "lease": 600000000, "held": []}'))");
  opening = std::async(std::launch::async, [&] { client_of(url); });
  sql.await_blocked(1);
  joining("COMMIT");
  CHECK_THAT(error_from([&] { opening.get(); }).what(), contains("alive (joiner)"));
  CHECK(version() == "1");
}

TEST_CASE_METHOD(OldStore,
                 "programs of 0.1 that are still connected cannot write after the upgrade",
                 "[postgres]") {
  const Sql old{url};
  old("BEGIN; " + old_service_call() + "; ROLLBACK");
  client_of(url);
  const std::string before = dump_of(url, "--exclude-table=*.task_keys");

  const auto refusal = contains("upgraded to schema version 2");
  for (const char* operation : {"commit", "join", "enrol", "poll", "prune", "queue", "stage"}) {
    CHECK_THAT(old.error_of(old_call(operation)), refusal);
  }
  CHECK_THAT(old.error_of(old_service_call()), refusal);
  // The worker that held the task "held" was frozen, and not dead.
  CHECK(old("SELECT perdure.append(5631672151238165847, 1, 19, 20, true, '{6}', '{1}', '{6}', "
            "'{13}', '{8}', '{0}', '{1}', '{step}', '{1}')") == "f");
  CHECK(dump_of(url, "--exclude-table=*.task_keys") == before);
}

TEST_CASE_METHOD(OldStore,
                 "a call of 0.1 that waits for the upgrade does not write by the old rules",
                 "[postgres]") {
  const std::string call = GENERATE(old_call("commit"), old_service_call());
  // A backend that has run the functions before gets further into them before it waits.
  const bool is_warm = GENERATE(false, true);
  CAPTURE(call, is_warm);
  const Sql old{url};
  if (is_warm) old(call);
  sql("DELETE FROM perdure.tasks WHERE id = 'late'; UPDATE perdure.sessions SET batch = 0;"
      "UPDATE perdure.tasks SET id = 'late/6' WHERE id = 'done/6'");

  std::future<void> opening;
  std::future<std::string> late;
  const Sql gate{url};
  gate("BEGIN; LOCK perdure.cancellations");
  opening = std::async(std::launch::async, [&] { client_of(url); });
  sql.await_blocked(1);
  late = std::async(std::launch::async, [&] { return old.error_of(call); });
  sql.await_blocked(2);
  gate("COMMIT");

  opening.get();
  const bool refused = !late.get().empty();
  CHECK(sql("SELECT first_sequence FROM perdure.tasks WHERE id = 'late'") == (refused ? "" : "7"));
}

TEST_CASE_METHOD(OldStore, "an upgrade that is cut off leaves the old store", "[postgres]") {
  const std::string before = dump_of(url, "--inserts");
  std::future<void> opening;
  const Sql gate{url};
  // By then it has changed every table.
  gate("BEGIN; LOCK perdure.cancellations");
  opening = std::async(std::launch::async, [&] { client_of(url); });
  sql.await_blocked(1);
  sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted");
  check_unavailable([&] { opening.get(); });
  gate("COMMIT");
  CHECK(dump_of(url, "--inserts") == before);
  CHECK(claim_one(*new_worker()).id == "held");
}

TEST_CASE_METHOD(OldStore, "programs that open an old store at once upgrade it once",
                 "[postgres]") {
  const bool pooled = GENERATE(false, true);
  sql("ALTER ROLE perdure SET default_transaction_isolation = serializable");
  const PgBouncer pooler{cluster, "pool_mode = transaction"};
  const std::string route = pooled ? through(url, {pooler.folder()}) : url;
  std::vector<std::future<bool>> starts(4);
  const Sql gate{url};
  gate("BEGIN; LOCK perdure.sessions");
  for (auto& start : starts) {
    start = std::async(std::launch::async, [&] {
      return ask(*client_of(route), Submission{"a", "ship", "1", 7}).changed;
    });
  }
  sql.await_blocked(4);
  gate("COMMIT");
  int made = 0;
  for (auto& start : starts) made += static_cast<int>(start.get());
  CHECK(made == 1);
}

TEST_CASE_METHOD(OldStore, "an upgrade takes the store's owner, and keeps other roles' access",
                 "[postgres]") {
  const std::string other = cluster.new_database();
  const Sql admin{other};
  admin(
      "CREATE ROLE keeper LOGIN; CREATE ROLE app LOGIN; GRANT CREATE ON DATABASE store2 TO keeper;"
      "ALTER DEFAULT PRIVILEGES FOR ROLE keeper REVOKE EXECUTE ON ROUTINES FROM PUBLIC");
  load(other + "&user=keeper");
  admin(R"(GRANT USAGE ON SCHEMA perdure TO app;
           GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA perdure TO app;
           GRANT USAGE ON ALL SEQUENCES IN SCHEMA perdure TO app;
           GRANT EXECUTE ON ALL ROUTINES IN SCHEMA perdure TO app)");

  const Error error = error_from([&] { client_of(other + "&user=app"); });
  CHECK(error.code() == Errc::io);
  CHECK_THAT(error.what(), contains("open it once as its owner, the role keeper"));

  client_of(other);
  CHECK(admin("SELECT string_agg(DISTINCT tableowner, ',') FROM pg_tables "
              "WHERE schemaname = 'perdure'") == "keeper");
  const auto worker = worker_of(other + "&user=app", "w");
  ask(*worker, job("a"));
  CHECK(claim_one(*worker).id == "a");
}

TEST_CASE_METHOD(OldStore, "a service's open transaction does not upgrade the store",
                 "[postgres]") {
  PostgresTransaction tasks{sql.get()};
  sql("BEGIN");
  const Error error = error_from([&] { tasks.submit("ship", "a", 1); });
  CHECK(error.code() == Errc::unsupported);
  CHECK_THAT(error.what(), contains("start a worker"));
  CHECK(version() == "1");
  sql("COMMIT");
  CHECK(tasks.submit("ship", "a", 1));
}

}  // namespace perdure::test::postgres_store
