// Moves the coroutines of tests/programs/c_library to a new process at every yield.

#include <perdure/v1/c_library_use.pb.h>
#include <perdure/coroutine.hpp>

#include <cstdlib>
#include <utility>

#include "runtime/outside/c_library/c_library_use.hpp"
#include "snapshot/program/program.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"

namespace perdure::test {
namespace {

using Words = std::vector<std::string>;

constexpr int suspended = 10;
constexpr int refused = 11;

/// One case in one build.
struct Case {
  std::string program;
  std::string name;
  /// Come before the program in its command, by turns.
  std::vector<Words> prefixes = {{}};
  Words environment = {"WORDS=one two three"};
  TempDir folder = {};
  std::size_t moves = 0;

  [[nodiscard]] Outcome execute(const Words& arguments) const {
    Words command = prefixes[moves % prefixes.size()];
    command.push_back(program);
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command, environment);
  }

  [[nodiscard]] Outcome slice() const { return execute({name, folder / "snapshot"}); }

  /// The last process's outcome, with the output of all.
  Outcome moved() {
    std::string out;
    for (;; ++moves) {
      Outcome outcome = slice();
      outcome.out = out += outcome.out;
      if (outcome.status != suspended || moves == 20) return outcome;
    }
  }

  void is_right() {
    CAPTURE(program, name);
    const Outcome whole = execute({name});
    const Outcome outcome = moved();
    if (is_for_sanitizers_heap(outcome.err)) return;
    CHECK(whole.status == 0);
    CHECK_THAT(whole.out, !contains("FAILED"));
    CHECK(outcome.err == "");
    CHECK(outcome.status == 0);
    CHECK(outcome.out == whole.out);
    CHECK(moves > 0);
  }

  void is_refused(const std::string& text) const {
    CAPTURE(program, name);
    const Outcome outcome = slice();
    CHECK(outcome.status == refused);
    CHECK_THAT(outcome.err, contains(text));
  }
};

std::vector<std::filesystem::path> builds() { return builds_of("c-library-cases"); }

/// Each starts the program as if on a machine that was booted this many hours earlier.
std::vector<Words> boots(std::initializer_list<int> hours) {
  std::vector<Words> prefixes;
  for (const int count : hours) {
    const std::string seconds = std::to_string(count * 3600);
    prefixes.push_back({"unshare", "--map-root-user", "--fork", "--time", "--monotonic", seconds,
                        "--boottime", seconds});
  }
  return prefixes;
}

bool has_time_namespaces() {
  Words command = boots({1}).front();
  command.emplace_back("true");
  return run(command).status == 0;
}

TEST_CASE("what a snapshot carries of the C library gives an uninterrupted run's output") {
  for (const auto& build : builds()) {
    for (const char* name :
         {"generators_are_glibcs", "generators", "generator_seeded_once", "generator_in_library",
          "generator_in_nested", "tokens", "tokens_in_process", "tokens_abandoned", "options_read",
          "jumps", "jump_with_mask", "jumps_finished", "clocks", "floating_point_flags",
          "settings_undone", "settings_outside"}) {
      Case{build, name}.is_right();
    }
  }
}

TEST_CASE("what a snapshot cannot carry of the C library is refused by name") {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"generator_shared", "takes turns with other code at the sequence of `rand`"},
      {"generator_table", "`initstate`"},
      {"options_half_read", "`getopt`"},
      {"directory", "has changed the working directory"},
      {"variable", "has changed the environment variable `COLOUR`"},
      {"variable_unset", "has changed the environment variable `WORDS`"},
      {"environment", "has changed the environment,"},
      {"locale", "`setlocale`"},
      {"cpp_locale", "`std::locale::global`"},
      {"thread_locale", "`uselocale`"},
      {"file_mask", "`umask`"},
      {"handler", "the handler of SIGUSR1"},
      {"signal_mask", "signal mask"},
      {"alarm", "`alarm`"},
      {"timer", "`timer_create`"},
      {"child", "a child process"},
      {"exit_handler", "`atexit`"},
      {"search_table", "`hsearch`"},
      {"character", "`mbrtowc`"},
      {"pool", "unsynchronized_pool_resource"},
      {"thread_value", "the value of a pthread key"},
      {"output_reopened", "the file behind `stdout`"},
      {"output_buffer", "the buffer of `stdout`"},
      {"output_kept", "`out` in"},
      {"folder", "in case_folder"},
      {"mapping", "`bytes` in"}};
  for (const auto& build : builds()) {
    for (const auto& [name, text] : refusals) Case{build, name}.is_refused(text);
  }
}

TEST_CASE("a setting that each process makes may be made again, and a resume requires it") {
  for (const auto& build : builds()) {
    Case{.program = build, .name = "prepared", .environment = {"PREPARE=1"}}.is_right();

    Case forgotten{.program = build, .name = "prepared", .environment = {"PREPARE=1"}};
    REQUIRE(forgotten.slice().status == suspended);
    if (is_for_sanitizers_heap(forgotten.slice().err)) continue;
    forgotten.environment.clear();
    forgotten.is_refused("set the working directory to a value that this process does not have");
  }
}

TEST_CASE("the rest of the standard input is carried if it is all buffered, and else refused") {
  const TempDir folder;
  write_file(folder / "short", "1\n2\n3");
  std::string many;
  for (int number = 0; number < 10'000; ++number) many += std::to_string(number) + "\n";
  write_file(folder / "long", many);
  const auto from = [&](const char* file) {
    return std::vector<Words>{{"sh", "-c", R"(exec "$@" < "$0")", folder / file}};
  };
  // The writer has ended before the program starts.
  const std::vector<Words> from_pipe{
      {"bash", "-c", R"(exec < <(echo 4 5); wait $!; exec "$@")", "-"}};
  for (const auto& build : builds()) {
    for (const char* name : {"input_by_scanf", "input_by_cin", "input_by_fgets", "input_unsynced",
                             "input_after_main"}) {
      Case{build, name, from("short")}.is_right();
      Case{build, name, from("long")}.is_refused("has read part of the standard input");
    }
    Case{build, "input_by_scanf", from_pipe}.is_right();
    Case{build, "input_whole", from("long")}.is_right();
  }
}

TEST_CASE("clocks go on after a reboot, and deadlines on them still hold") {
  SKIP_UNLESS(has_time_namespaces(), "this system allows no time namespace");
  for (const auto& build : builds()) {
    Case{build, "clocks", boots({5, 0, 9})}.is_right();
    Case{build, "deadlines", boots({5, 0, 9})}.is_right();

    CAPTURE(build);
    const Outcome outside = Case{build, "clock_outside", boots({0, 3})}.moved();
    if (!is_for_sanitizers_heap(outside.err)) CHECK(outside.out == "3\n");
  }
}

TEST_CASE("a body that runs again from its start repeats its draws only if it set the seed") {
  const bool seeds = GENERATE(false, true);
  detail::CLibraryUse* use = nullptr;
  Coroutine<void> body{[&](Yield<void>& yield) {
    use = detail::running_c_library;
    if (seeds) std::srand(1);
    std::rand();
    yield();
  }};
  body.next();

  detail::Image without_stack;
  v1::CLibraryUse saved;
  use->save(detail::this_program(), without_stack, saved);
  REQUIRE(without_stack.offences.size() == (seeds ? 0 : 1));
  if (!seeds) CHECK_THAT(without_stack.offences.front(), contains("draws from `rand`"));
}

}  // namespace
}  // namespace perdure::test
