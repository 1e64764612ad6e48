#include <sys/resource.h>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"

namespace perdure::test {
namespace {

std::string memory_program(const std::string& kind = "pinned") {
  return build_dir() / "bin" / ("memory-" + kind);
}

bool may_lift_stack_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  return limit.rlim_max == RLIM_INFINITY && !detail::sanitized();
}

/// The limit on all memory is for the machine's sake, should the program run away.
Outcome run_with_stack(const std::string& limit, const std::string& command,
                       const std::string& path) {
  return run({"sh", "-c", R"(ulimit -v 400000 && ulimit -s "$0" && exec "$@")", limit,
              memory_program(), command, path});
}

TEST_CASE("an eviction keeps what the process was given, and the rest is freed", "[memory]") {
  const std::string kind = GENERATE("pinned", "stripped", "unpinned");
  CAPTURE(kind);
  const TempDir folder;
  const Outcome outcome = run({memory_program(kind), "evict", folder / "db"});
  CAPTURE(outcome.err);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, contains("60 lines right, memory freed, 30 woken, "));
  if (!detail::sanitized()) {
    CHECK_THAT(outcome.out, contains(kind == "unpinned" ? " 0 from" : " 30 from"));
  }
}

TEST_CASE("snapshots move between processes with and without a limit on the stack", "[memory]") {
  SKIP_UNLESS(may_lift_stack_limit(), "the stack's limit cannot be lifted");
  const std::string writer = GENERATE("unlimited", "8192");
  const std::string reader = GENERATE("unlimited", "8192");
  CAPTURE(writer, reader);
  const TempDir folder;
  const Outcome saved = run_with_stack(writer, "save", folder / "sums");
  CAPTURE(saved.err);
  REQUIRE(saved.status == 0);
  CHECK(run_with_stack(reader, "resume", folder / "sums").out == "10\n");

  const Outcome stale = run_with_stack(reader, "resume", folder / "sums.hidden");
  CHECK(stale.status != 0);
  CHECK_THAT(stale.err, contains("held an address in the process heap"));
}

TEST_CASE("a live coroutine is safe from a kernel that takes fixed addresses as hints",
          "[memory]") {
  const Outcome outcome = run({memory_program(), "hint", ""});
  CAPTURE(outcome.err);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, contains("is in use; if this process still holds the coroutine"));
  CHECK_THAT(outcome.out, contains("the live one yields 6\n"));
  CHECK_THAT(outcome.out, contains("a word held an address, and this process cannot reserve"));
}

}  // namespace
}  // namespace perdure::test
