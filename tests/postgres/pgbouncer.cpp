#include "tests/postgres/pgbouncer.hpp"

#include <libpq-fe.h>
#include <unistd.h>

#include "tests/support/catch.hpp"

namespace perdure::test {

PgBouncer::PgBouncer(const PostgresCluster& cluster, const std::string& settings) {
  write_file(folder_ / "pgbouncer.ini",
             "[databases]\n* = port=5432 user=perdure host=" + cluster.folder().string() +
                 "\n[pgbouncer]\nauth_type = any\nlisten_addr =\nlisten_port = 5432\n"
                 "unix_socket_dir = " +
                 folder().string() + '\n' + settings + '\n');
  std::vector<std::string> command{"setpriv", "--pdeathsig=KILL"};
  // It refuses to run as root.
  if (::geteuid() == 0) {
    permissions(folder(), std::filesystem::perms::all);
    permissions(folder_ / "pgbouncer.ini", std::filesystem::perms::all);
    command.insert(command.end(), {"--reuid=nobody", "--regid=nogroup", "--clear-groups"});
  }
  command.insert(command.end(), {"/usr/sbin/pgbouncer", folder_ / "pgbouncer.ini"});
  INFO("is Debian's package pgbouncer installed?");
  REQUIRE(std::filesystem::exists("/usr/sbin/pgbouncer"));
  process_.emplace(command);
  const std::string console = "dbname=pgbouncer user=perdure port=5432 host=" + folder().string();
  eventually([&] { return PQping(console.c_str()) == PQPING_OK; });
}

}  // namespace perdure::test
