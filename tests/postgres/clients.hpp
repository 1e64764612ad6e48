#pragma once

// Workers, clients and plain SQL on a throwaway PostgreSQL.

#include <perdure/postgres.hpp>

#include <libpq-fe.h>

#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "runtime/store/connection.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/postgres.hpp"

namespace perdure::test::postgres_store {

using namespace perdure::detail;
using namespace std::chrono_literals;

inline constexpr TimePoint noon = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1} + 12h;

inline std::shared_ptr<Connection> client_of(const std::string& url,
                                             const PostgresOptions& options = {}) {
  return Connection::open(postgres(url, options));
}

/// It defines the name "job".
inline std::shared_ptr<Connection> worker_of(const std::string& url, const std::string& id,
                                             Duration lease = 60s,
                                             const std::string& build = "v1") {
  auto worker = client_of(url);
  worker->join({.id = id, .build_id = build, .names = {"job"}, .lease = lease});
  return worker;
}

inline Submission job(const std::string& id, const SubmitOptions& options = {}) {
  return {.id = id, .name = "job", .input = "1", .cookie = 7, .options = options};
}

inline Reply ask(Connection& store, const Request& request) {
  return store.commit({.now = noon, .requests = {request}}).replies.at(0);
}

inline Committed write(Connection& store, const TaskWrite& changes, bool sync = true) {
  return store.commit({.now = noon, .writes = {changes}, .sync = sync});
}

inline TaskWrite step(Lease lease, std::uint64_t position, const std::string& name = "step") {
  return {.lease = lease,
          .entries = {{.position = position, .sequence = position + 1, .at = noon, .name = name}}};
}

inline Claim claim_one(Connection& worker, TimePoint now = noon) {
  const Poll poll = worker.poll(now, 1);
  REQUIRE(poll.claims.size() == 1);
  return poll.claims[0];
}

template <class Operation>
void check_unavailable(Operation operation) {
  CHECK(error_from(operation).code() == Errc::unavailable);
}

/// `url` with these folders as its hosts.
inline std::string through(const std::string& url,
                           const std::vector<std::filesystem::path>& hosts) {
  std::string list;
  for (const auto& host : hosts) list += (list.empty() ? "" : ",") + host.string();
  return url + "&host=" + list;
}

/// A service's or an administrator's own connection.
class Sql {
 public:
  explicit Sql(const std::string& url) : connection_(PQconnectdb(url.c_str()), PQfinish) {
    PQsetNoticeProcessor(
        get(), [](void*, const char*) {}, nullptr);
  }

  [[nodiscard]] PGconn* get() const { return connection_.get(); }

  /// The first value of the result, if it has one.
  std::string operator()(const std::string& statements) const {
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result{PQexec(get(), statements.c_str()),
                                                                PQclear};
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) FAIL(PQerrorMessage(get()));
    return PQntuples(result.get()) * PQnfields(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0)
                                                                 : "";
  }

  /// The error that the statements end with, or nothing.
  [[nodiscard]] std::string error_of(const std::string& statements) const {
    PQclear(PQexec(get(), statements.c_str()));
    return PQerrorMessage(get());
  }

  /// Waits until this many backends are waiting for a lock.
  void await_blocked(int count) const {
    eventually([&] {
      return (*this)("SELECT count(*) FROM pg_locks WHERE NOT granted") == std::to_string(count);
    });
  }

 private:
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};

}  // namespace perdure::test::postgres_store
