#include <future>

#include "tests/postgres/clients.hpp"
#include "tests/support/files.hpp"

namespace perdure::test::postgres_store {

namespace {

Error opening_error(const std::string& url) {
  return error_from([&] { client_of(url); });
}

}  // namespace

TEST_CASE("workers that start at once on an empty database share one store", "[postgres]") {
  const std::string url = fresh_postgres_url();
  std::vector<std::future<bool>> starts(6);
  for (auto& start : starts) {
    start =
        std::async(std::launch::async, [&] { return ask(*worker_of(url, "w"), job("a")).changed; });
  }
  int made = 0;
  for (auto& start : starts) made += static_cast<int>(start.get());
  CHECK(made == 1);
  CHECK(Sql{url}("SELECT count(*) FROM perdure.store") == "1");
}

TEST_CASE("a database that cannot be a store is refused and left as it is", "[postgres]") {
  const std::string url = fresh_postgres_url();
  const Sql sql{url};

  sql("CREATE SCHEMA perdure; CREATE TABLE perdure.tasks (title text)");
  CHECK(opening_error(url).code() == Errc::unrecognized);
  CHECK(sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'perdure'") == "1");

  sql("DROP TABLE perdure.tasks");
  client_of(url + "\n");
  sql("UPDATE perdure.store SET version = 99");
  const Error newer = opening_error(url);
  CHECK(newer.code() == Errc::unsupported);
  CHECK_THAT(newer.what(), contains("schema version 99") && contains("newer perdure"));
}

TEST_CASE("a wrong database, password or privilege is a clear error at open", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  Sql{url}("CREATE ROLE app LOGIN PASSWORD 'right'");
  cluster.stop();
  const Error away = opening_error(url + "&password=hunter2");
  CHECK(away.code() == Errc::unavailable);
  CHECK_THAT(away.what(), contains(cluster.folder()) && !contains("hunter2"));
  write_file(cluster.folder() / "data/pg_hba.conf",
             "local all app scram-sha-256\nlocal all all trust\n");
  cluster.start();

  const auto check_refusal = [](const std::string& target, const std::string& cause) {
    const Error error = opening_error(target);
    CHECK(error.code() == Errc::io);
    CHECK_THAT(error.what(), contains(cause) && !contains("hunter2"));
  };
  const std::string as_app = url + "&user=app&password=right";
  check_refusal(url + "&dbname=nowhere", "\"nowhere\" does not exist");
  check_refusal(url + "&user=app&password=hunter2", "password authentication failed");
  check_refusal(as_app, "cannot create perdure's tables: permission denied");

  client_of(url);
  const Sql sql{url};
  check_refusal(as_app, "USAGE on schema perdure");
  sql("GRANT USAGE ON SCHEMA perdure TO app; GRANT USAGE ON ALL SEQUENCES IN SCHEMA perdure TO app;"
      "GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA perdure TO app");
  check_refusal(as_app, "DELETE on perdure.");
  sql("GRANT DELETE ON ALL TABLES IN SCHEMA perdure TO app");
  const auto worker = worker_of(as_app, "w");
  ask(*worker, job("a"));
  CHECK(write(*worker, {.lease = claim_one(*worker).lease, .then = Conclusion{}}).lost.empty());
}

TEST_CASE("a malformed connection string is refused without its password", "[postgres]") {
  // Were one of these accepted, it would find no socket in this folder.
  const TempDir nowhere;
  const std::string host = "host=" + nowhere.path().string();
  for (const std::string& url : {
           "postgresql://app:hunter2@/orders?" + host + "&colour=red",
           "postgresql://app:hunter2%zz@/orders?" + host,
           "postgresql://app:hunter2/x@db/orders?" + host,
           "postgresql://app:1/hunter2@db/orders?" + host,
           "postgresql:///orders&password=hunter2?" + host,
           "postgres:/app:hunter2@/orders?" + host,
           host + " password=my hunter2",
           host + " password='hunter2",
           host + ";Password=hunter2",
           host + " user= password=hunter2",
       }) {
    CAPTURE(url);
    const Error error = opening_error(url);
    CHECK(error.code() == Errc::invalid_argument);
    CHECK_THAT(error.what(), contains("connection string") && !contains("hunter2"));
  }
}

TEST_CASE("settings that name no server are refused before any is tried", "[postgres]") {
  const TempDir nowhere;
  const std::string host = "host=" + nowhere.path().string();
  const Error ports = opening_error(host + " port=1,2");
  CHECK(ports.code() == Errc::invalid_argument);
  CHECK_THAT(ports.what(), contains("2 value(s) for port"));
  const Error service = opening_error(host + " service=perdure-has-no-such-service");
  CHECK(service.code() == Errc::invalid_argument);
  CHECK_THAT(service.what(), contains("perdure-has-no-such-service"));
}

TEST_CASE("a password with quotes and blanks reaches the server as it is", "[postgres]") {
  PostgresCluster cluster;
  const std::string url = cluster.new_database();
  Sql{url}(R"(CREATE ROLE app LOGIN SUPERUSER PASSWORD $$a' user=b\$$)");
  cluster.stop();
  write_file(cluster.folder() / "data/pg_hba.conf", "local all app scram-sha-256\n");
  cluster.start();
  CHECK(ask(*client_of(url + "&user=app&password=a%27%20user%3Db%5C"), job("a")).changed);
}

TEST_CASE("a new task skips the numbers of survivors in any collation", "[postgres]") {
  PostgresCluster cluster;
  const std::string first = cluster.new_database();
  // Only a copy of a database of this name may have another collation.
  const Sql sql{first};
  sql("CREATE DATABASE template0");
  sql("CREATE DATABASE words TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'");
  const std::string url = first + "&dbname=words";
  REQUIRE(Sql{url}("SELECT 'a/9' < 'a/:'") == "f");

  const auto client = client_of(url);
  for (const char* id : {"a_/9", "a_/41/2", "a_/500x", "ab/600", "A_/700", "a_/1234567890123456"}) {
    ask(*client, job(id));
  }
  ask(*client, job("a_"));
  CHECK(client->find("a_").value().first_sequence == 42);
}

TEST_CASE("the store does not depend on a database's default settings", "[postgres]") {
  const std::string url = fresh_postgres_url() +
                          "&options=-c%20default_transaction_isolation%3Dserializable"
                          "%20-c%20search_path%3Dnone&client_encoding=LATIN1";
  const auto worker = worker_of(url, "w");
  ask(*worker, job("naïve ☃"));
  CHECK(claim_one(*worker).id == "naïve ☃");
  CHECK(worker->find("naïve ☃").has_value());
}

}  // namespace perdure::test::postgres_store
