// Who can read a runtime's trace, and what the command makes of it.

#include <sys/stat.h>

#include "tests/support/process.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {
namespace {

unsigned mode_of(const std::filesystem::path& path) {
  return static_cast<unsigned>(std::filesystem::status(path).permissions());
}

/// The trace of one task, recorded with a umask that hides nothing.
struct UnmaskedTrace {
  UnmaskedTrace() {
    std::filesystem::create_directory(existing);
    Runtime runtime{{.store = sqlite(folder / "db"), .trace_dir = traces}};
    runtime.define("t", [](Context& ctx) { ctx.step("nothing", [] {}); });
    runtime.start();
    runtime.submit("t", "t").get();
  }
  ~UnmaskedTrace() { ::umask(earlier_mask); }
  UnmaskedTrace(const UnmaskedTrace&) = delete;
  UnmaskedTrace& operator=(const UnmaskedTrace&) = delete;

  mode_t earlier_mask = ::umask(0);
  TempDir folder;
  std::filesystem::path existing = folder / "existing";
  std::filesystem::path traces = existing / "service" / "traces";
};

TEST_CASE_METHOD(UnmaskedTrace, "a trace and the folders made for it are private", "[privacy]") {
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{existing}) {
    CAPTURE(entry.path());
    CHECK(mode_of(entry) == (entry.is_directory() ? 0700U : 0600U));
    files += entry.is_regular_file() ? 1 : 0;
  }
  // The metadata, the control tracefile and a thread's.
  CHECK(files >= 3);
  CHECK(mode_of(existing) == 0777U);
}

TEST_CASE_METHOD(UnmaskedTrace, "what the command writes of a trace is private", "[privacy]") {
  SKIP_UNLESS(std::filesystem::exists(cli()), "the command is not built");
  const std::string output = folder / "output";
  for (const Texts& command : {Texts{cli(), "trace", "export", traces, "-o", output},
                               Texts{cli(), "replay", traces, "--csv", output},
                               Texts{cli(), "replay", traces, "--html", output}}) {
    for (const bool replaces : {false, true}) {
      CAPTURE(command, replaces);
      if (replaces) write_file(output, "old");
      REQUIRE(run(command).status == 0);
      CHECK(mode_of(output) == 0600U);
      std::filesystem::remove(output);
    }
  }
}

}  // namespace
}  // namespace perdure::test
