// Moving coroutines between newly executed processes.

#include <csignal>
#include <sstream>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;

constexpr int killed = 128 + SIGKILL;

int status_of(Errc code) { return 100 + static_cast<int>(code); }

fs::path program(const std::string& compiler, const std::string& name) {
  return build_dir() / "programs" / compiler / name;
}

/// Runs each workload with every suspension in a new process, beside an uninterrupted run.
void check_every_workload(const fs::path& build) {
  CAPTURE(build);
  std::istringstream names{run({build, "list"}).out};
  int count = 0;
  for (std::string name; names >> name; ++count) {
    CAPTURE(name);
    const Outcome whole = run({build, "whole", name});
    REQUIRE(whole.err.empty());
    REQUIRE_THAT(whole.out, contains("\n2: "));

    const TempDir folder;
    std::string output;
    Outcome step;
    do {
      step = run({build, "step", name, folder / "snap"});
      output += step.out;
    } while (step.status == killed && step.err.empty() && output.size() <= whole.out.size());
    // TSan's heap is at the same place in every process, whether or not this test has TSan.
    const bool lacks_room_under_tsan =
        build.filename() == "resume-tsan" && step.err.find("cannot reserve") != std::string::npos;
    if (lacks_room_under_tsan || is_for_sanitizers_heap(step.err)) {
      CHECK(whole.out.starts_with(output));
      --count;
      continue;
    }
    CHECK(step.err == "");
    CHECK(step.status == 0);
    CHECK(output == whole.out);
  }
  CHECK(count >= 10);
}

/// Resumes a workload in one new process after another, until it ends.
Outcome last_step(const fs::path& build, const std::string& name) {
  const TempDir folder;
  Outcome step;
  do {
    step = run({build, "step", name, folder / "snap"});
  } while (step.status == killed);
  return step;
}

#define SKIP_IF_SANITIZED() SKIP_UNLESS(!detail::sanitized(), "the program needs its own allocator")

TEST_CASE("GCC's code resumes in a new process at every suspension") {
  check_every_workload(program("GNU", GENERATE("resume-O0", "resume-O2")));
}

TEST_CASE("Clang's code resumes in a new process at every suspension") {
  check_every_workload(program("Clang", GENERATE("resume-O0", "resume-O2")));
}

TEST_CASE("a program resumes under ASan") {
  SKIP_IF_SANITIZED();
  check_every_workload(program(GENERATE("GNU", "Clang"), "resume-asan"));
}

TEST_CASE("ASan reports an overflow or a use after free in a resumed coroutine") {
  SKIP_IF_SANITIZED();
  const fs::path build = program(GENERATE("GNU", "Clang"), "resume-asan");
  const std::string mistake =
      GENERATE("past_the_end", "past_a_full_slot", "before_the_start", "past_a_large_block",
               "after_free", "after_a_large_free", "past_a_local");
  CAPTURE(build, mistake);
  const Outcome step = last_step(build, "mistake_" + mistake);
  CHECK(step.status == 1);
  CHECK_THAT(step.err,
             contains(mistake == "past_a_local" ? "stack-buffer-overflow" : "use-after-poison"));
  CHECK_THAT(step.err, contains("WRITE of size 1") && contains("mistakes.cpp"));
}

TEST_CASE("a program resumes under TSan, which reports a race in a resumed coroutine") {
  SKIP_IF_SANITIZED();
  const fs::path build = program(GENERATE("GNU", "Clang"), "resume-tsan");
  check_every_workload(build);
  CHECK_THAT(last_step(build, "mistake_race").err,
             contains("data race") && contains("mistakes.cpp"));
}

TEST_CASE("gdb shows the frames that a resumed coroutine entered in another process") {
  SKIP_UNLESS(!detail::sanitized(), "a sanitizer does not run under a debugger");
  const fs::path build = program(GENERATE("GNU", "Clang"), "resume-O0");
  CAPTURE(build);
  const TempDir folder;
  const std::vector<std::string> step{build, "step", "deep_protected_frames", folder / "snap"};
  // The second step ends 1,500 calls deep, and the third returns through 500 of them.
  for (int i = 0; i < 2; ++i) REQUIRE(run(step).status == killed);
  std::vector<std::string> command{"gdb",
                                   "-nx",
                                   "-batch",
                                   "-iex",
                                   "set debuginfod enabled off",
                                   "-ex",
                                   "break *'perdure::detail::YieldBase::suspend()'",
                                   "-ex",
                                   "run",
                                   "-ex",
                                   "backtrace",
                                   "--args"};
  command.insert(command.end(), step.begin(), step.end());
  const Outcome shown = run(command);
  CAPTURE(shown.err);
  CHECK_THAT(shown.out,
             contains("depth=500)") && contains("depth=1500)") && !contains("depth=499)"));
  CHECK_THAT(shown.out, contains("deep_protected_frames") && contains("perdure_switch_origin"));
  CHECK_THAT(shown.out + shown.err, !contains("??") && !contains("Backtrace stopped"));
}

TEST_CASE("a program linked by lld resumes") {
  check_every_workload(program("Clang", "resume-lld"));
}

TEST_CASE("a program with jemalloc and shared C++ libraries resumes") {
  SKIP_IF_SANITIZED();
  check_every_workload(program("GNU", "resume-neighbours"));
}

TEST_CASE("the tests run with address randomization on") {
  const std::vector<std::string> print_stack{"grep", "stack", "/proc/self/maps"};
  SKIP_UNLESS(read_file("/proc/sys/kernel/randomize_va_space") != "0\n",
              "it is off on this machine");
  CHECK(run(print_stack).out != run(print_stack).out);
}

TEST_CASE("another build's snapshot is refused, and left as it was") {
  const TempDir folder;
  REQUIRE(run({program("GNU", "resume-O0"), "step", "containers", folder / "snap"}).status ==
          killed);
  const std::string saved = read_file(folder / "snap");

  const Outcome other = run({program("GNU", "resume-O2"), "step", "containers", folder / "snap"});
  CHECK(other.status == status_of(Errc::wrong_build));
  CHECK_THAT(other.err, contains("only the executable that saved it can resume it"));
  CHECK(read_file(folder / "snap") == saved);
}

}  // namespace
}  // namespace perdure::test
