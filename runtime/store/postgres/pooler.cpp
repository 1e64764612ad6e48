#include "runtime/store/postgres/pooler.hpp"

#include <algorithm>

#include "runtime/store/postgres/statement.hpp"

namespace perdure::detail::pg {

namespace {

int backend_of(PGconn* connection, Duration timeout) {
  return execute(connection, "SELECT pg_backend_pid()", {}, timeout).column<int>().at(0);
}

}  // namespace

bool pools_transactions(PGconn* connection, const Server& server, Duration timeout) {
  const int backend = backend_of(connection, timeout);
  // A pooler makes up the process id that it greets a client with.
  if (backend == PQbackendPID(connection)) return false;

  // Either this connection gets another backend, or another connection gets this one's.
  const OwnedConnection other = server.connect();
  for (int round = 0; round < 8; ++round) {
    if (backend_of(connection, timeout) != backend) return true;
    try {
      if (backend_of(other.get(), std::min<Duration>(timeout, std::chrono::seconds{2})) ==
          backend) {
        return true;
      }
    } catch (const Error&) {
      // A pool in session mode may have no backend to spare.
      return false;
    }
  }
  return false;
}

}  // namespace perdure::detail::pg
