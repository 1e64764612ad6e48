#include "tests/support/postgres.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "tests/support/files.hpp"

namespace perdure::test {

PostgresCluster::PostgresCluster(const std::vector<std::string>& settings, int wal_segment_mib) {
  spawn_keeper(settings, wal_segment_mib);
  start();
}

PostgresCluster::PostgresCluster(StandbyOf source) {
  spawn_keeper({}, 1);
  tell("follow " + source.primary.folder().string());
  start();
}

void PostgresCluster::spawn_keeper(const std::vector<std::string>& settings, int wal_segment_mib) {
  std::vector<std::string> command{source_dir() / "tests/support/postgres_keeper.sh", build_dir(),
                                   std::to_string(wal_segment_mib), "--fsync=off",
                                   "--shared_buffers=32MB"};
  for (const std::string& setting : settings) command.push_back("--" + setting);
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error{errno, std::generic_category(), "socketpair"};
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const int failure =
      posix_spawn(&keeper_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  channel_ = ends[0];
  if (failure != 0) throw std::system_error{failure, std::generic_category(), command[0]};
}

PostgresCluster::~PostgresCluster() {
  ::shutdown(channel_, SHUT_WR);
  ::waitpid(keeper_, nullptr, 0);
  ::close(channel_);
}

std::string PostgresCluster::new_database() {
  const std::string name = "store" + std::to_string(++databases_);
  tell("create " + name);
  return "postgresql:///" + name + "?user=perdure&port=5432&host=" + folder_.string();
}

void PostgresCluster::stop() { tell("stop"); }
void PostgresCluster::crash() { tell("crash"); }
void PostgresCluster::start() { tell("start"); }
void PostgresCluster::promote() { tell("promote"); }

void PostgresCluster::tell(const std::string& command) {
  const std::string line = command + '\n';
  ::send(channel_, line.data(), line.size(), MSG_NOSIGNAL);
  std::string answer;
  for (char next = 0; TEMP_FAILURE_RETRY(::read(channel_, &next, 1)) == 1; answer += next) {
    if (next == '\n') {
      folder_ = answer;
      return;
    }
  }
  throw std::runtime_error{"the throwaway PostgreSQL cluster could not " + command +
                           "; is Debian's package postgresql installed?"};
}

std::string fresh_postgres_url() {
  static PostgresCluster cluster;
  return cluster.new_database();
}

}  // namespace perdure::test
