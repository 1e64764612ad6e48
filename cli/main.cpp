// Parses the command line and runs one command.

#include <CLI/CLI.hpp>

#include <csignal>
#include <cstdio>
#include <exception>
#include <string>

#include "cli/inspect/arguments.hpp"
#include "cli/replay/arguments.hpp"
#include "cli/tasks/arguments.hpp"
#include "cli/trace/arguments.hpp"
#include "schema/base/printable.hpp"

namespace {

using namespace perdure::detail;

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Looks at the snapshots, tasks and traces of perdure programs.", "perdure"};
  app.set_version_flag("--version", "perdure " PERDURE_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Examples:\n"
      "  perdure tasks show --store orders.db order-17\n"
      "  perdure inspect job.snapshot\n"
      "  perdure replay --help\n\n"
      "The exit status is 0 for success, 1 for a refused input or a failure, and 2 for wrong "
      "usage.");
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return printable(error.what()) + "\nRun with --help for more information.\n";
  });
  add_inspect(app);
  add_trace(app);
  add_replay(app);
  tasks::add_tasks(app);

  // A file size limit then fails the write, which is reported and cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdure: %s\n", printable(error.what()).c_str());
    return exit_failed;
  }
  return 0;
}
