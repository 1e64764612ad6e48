#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tests/support/files.hpp"
#include "tests/support/postgres.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

/// A PgBouncer in front of a cluster, on a private Unix socket.
class PgBouncer {
 public:
  /// `settings` are lines of its configuration file.
  PgBouncer(const PostgresCluster& cluster, const std::string& settings);

  /// Where the socket is.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

 private:
  TempDir folder_;
  std::optional<Process> process_;
};

}  // namespace perdure::test
