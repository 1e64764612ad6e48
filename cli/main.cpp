// Parses the command line and runs one command. This is the only file that includes CLI11.

#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>

namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Looks at the snapshots and traces of perdure programs.", "perdure"};
  app.set_version_flag("--version", "perdure " PERDURE_VERSION);
  app.require_subcommand(1);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdure: %s\n", error.what());
    return exit_failed;
  }
  return 0;
}
