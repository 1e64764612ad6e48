#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

namespace perdure::detail::pg {

using OwnedConnection = std::unique_ptr<PGconn, void (*)(PGconn*)>;

/// One of the hosts of an `Address`, with all of its settings.
class Server {
 public:
  explicit Server(std::string settings) : settings_(std::move(settings)) {}

  /// The result says whether it worked. Sending on it never blocks.
  [[nodiscard]] OwnedConnection connect() const;
  [[nodiscard]] PGPing ping() const { return PQping(settings_.c_str()); }

 private:
  std::string settings_;
};

/// A connection string, which no message repeats because it may hold a password.
class Address {
 public:
  /// Throws `Errc::invalid_argument`.
  explicit Address(std::string url);

  /// At least one, as the string, the environment and the service file give them now.
  ///
  /// The caller asks each whether it is the primary. libpq would believe what a server says when it
  /// greets a client, and a pooler repeats that from before a failover.
  [[nodiscard]] std::vector<Server> servers() const;

 private:
  std::string url_;
};

}  // namespace perdure::detail::pg
