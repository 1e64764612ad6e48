#include "bench/ground.hpp"

#include <libpq-fe.h>
#include <sqlite3.h>
#include <unistd.h>

#include <perdure/postgres.hpp>

#include <memory>

#include "bench/table.hpp"
#include "tests/support/files.hpp"

namespace perdure::bench {

namespace {

constexpr const char* create_bare = "CREATE TABLE bare (n integer)";
constexpr const char* insert_bare = "INSERT INTO bare VALUES (1)";

std::shared_ptr<PGconn> connect_to(const std::string& url) {
  return {PQconnectdb(url.c_str()), PQfinish};
}

std::unique_ptr<PGresult, decltype(&PQclear)> checked(PGresult* result) {
  std::unique_ptr<PGresult, decltype(&PQclear)> owned{result, PQclear};
  const ExecStatusType status = PQresultStatus(result);
  require(status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK, PQresultErrorMessage(result));
  return owned;
}

std::function<void()> bare_postgres_commit(const std::string& url) {
  const auto server = connect_to(url);
  checked(PQexec(server.get(), create_bare));
  checked(PQprepare(server.get(), "", insert_bare, 0, nullptr));
  return [server] { checked(PQexecPrepared(server.get(), "", 0, nullptr, nullptr, nullptr, 0)); };
}

std::function<void()> bare_sqlite_commit(const std::string& path) {
  sqlite3* opened = nullptr;
  sqlite3_open(path.c_str(), &opened);
  const std::shared_ptr<sqlite3> file{opened, sqlite3_close_v2};
  for (const char* sql : {"PRAGMA journal_mode=WAL", "PRAGMA synchronous=FULL", create_bare})
    require(sqlite3_exec(opened, sql, nullptr, nullptr, nullptr) == SQLITE_OK, sql);
  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(opened, insert_bare, -1, &prepared, nullptr);
  return [file, insert = std::shared_ptr<sqlite3_stmt>{prepared, sqlite3_finalize}] {
    require(sqlite3_step(insert.get()) == SQLITE_DONE, "a bare commit failed");
    sqlite3_reset(insert.get());
  };
}

}  // namespace

Ground::Ground(Kind kind) : folder_(test::build_dir() / ("stores-" + std::to_string(::getpid()))) {
  if (kind == Kind::postgres) {
    // The server's own defaults, which a test's cluster lowers.
    cluster_.emplace(std::vector<std::string>{"fsync=on", "shared_buffers=128MB",
                                              "min_wal_size=80MB", "max_wal_size=1GB"},
                     16);
  } else {
    std::filesystem::create_directory(folder_);
  }
}

Ground::~Ground() {
  std::error_code ignored;
  if (!cluster_) std::filesystem::remove_all(folder_, ignored);
}

std::string Ground::name() const { return cluster_ ? "PostgreSQL" : "SQLite"; }

std::string Ground::new_database() {
  return cluster_ ? cluster_->new_database() : (folder_ / std::to_string(++files_)).string();
}

Store Ground::store(const std::string& database) const {
  return cluster_ ? postgres(database) : sqlite(database);
}

std::function<void()> Ground::new_bare_commit() {
  return (cluster_ ? bare_postgres_commit : bare_sqlite_commit)(new_database());
}

double Ground::bytes_of(const std::string& database) const {
  if (!cluster_) return static_cast<double>(std::filesystem::file_size(database));
  const auto size =
      checked(PQexec(connect_to(database).get(),
                     "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
                     " WHERE relnamespace = 'perdure'::regnamespace AND relkind = 'r'"));
  return std::stod(PQgetvalue(size.get(), 0, 0));
}

void Ground::settle(const std::string& database) const {
  if (cluster_) checked(PQexec(connect_to(database).get(), "VACUUM ANALYZE"));
}

}  // namespace perdure::bench
