#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>

namespace perdure::detail::pg {

using OwnedConnection = std::unique_ptr<PGconn, void (*)(PGconn*)>;

/// A connection string, which no message repeats because it may hold a password.
class Address {
 public:
  /// Throws `Errc::invalid_argument`.
  explicit Address(std::string url);

  /// The result says whether it worked.
  [[nodiscard]] OwnedConnection connect() const;
  [[nodiscard]] PGPing ping() const;

 private:
  std::string url_;
};

}  // namespace perdure::detail::pg
