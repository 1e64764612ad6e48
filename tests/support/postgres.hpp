#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace perdure::test {

/// A running PostgreSQL server of its own, on a private Unix socket. It is stopped and its files
/// are removed when this is destroyed, or when the process dies.
class PostgresCluster {
 public:
  /// `settings` are the server's, as NAME=VALUE. Without `fsync=on`, a commit outlasts a crash of
  /// the server but not of the machine. Small log segments make a cluster quick to unpack.
  explicit PostgresCluster(const std::vector<std::string>& settings = {}, int wal_segment_mib = 1);
  struct StandbyOf {
    const PostgresCluster& primary;
  };
  /// A streaming standby, which has the primary's databases.
  explicit PostgresCluster(StandbyOf source);
  ~PostgresCluster();
  PostgresCluster(const PostgresCluster&) = delete;
  PostgresCluster& operator=(const PostgresCluster&) = delete;

  /// The URL of a new, empty database. More parameters can follow it, as "&name=value".
  std::string new_database();

  /// Where the socket is. The server's `log` and its `data` are there too.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  void stop();
  /// Stops the server without a checkpoint, which loses the commits that were not synced.
  void crash();
  /// Returns once the server takes connections.
  void start();
  /// Returns once a standby takes writes.
  void promote();

 private:
  void spawn_keeper(const std::vector<std::string>& settings, int wal_segment_mib);
  void tell(const std::string& command);

  pid_t keeper_ = 0;
  int channel_ = -1;
  std::filesystem::path folder_;
  int databases_ = 0;
};

/// The URL of a new, empty database, in a cluster that lasts as long as this process.
std::string fresh_postgres_url();

}  // namespace perdure::test
