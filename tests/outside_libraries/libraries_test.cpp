#include <perdure/error.hpp>
#include <perdure/process_state.hpp>

#include <filesystem>
#include <string>
#include <tuple>

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;

constexpr int finished = 0;
constexpr int saved = 10;
constexpr int refused = 11;

fs::path programs() { return build_dir() / "programs/outside_libraries"; }

/// One case of user.cpp, with its own copies of the first release of each library.
class Job {
 public:
  Job(const std::string& binding, std::string name)
      : program(programs() / ("library-user-" + binding)), name_(std::move(name)) {
    for (const char* library : {"sample", "sample_base", "sample_plugin"}) install(library, "1");
  }

  void install(const std::string& library, const std::string& release) const {
    const std::string file = "lib" + library + ".so";
    fs::remove(folder / file);
    fs::create_symlink(programs() / release / file, folder / file);
  }

  /// Runs up to the next yield in a new process.
  [[nodiscard]] Outcome advance() const {
    std::vector<std::string> command = emulator;
    command.insert(command.end(), {program, name_, folder / "job.snap"});
    return run(command, {"LD_LIBRARY_PATH=" + folder.path().string(), "LD_PRELOAD=" + allocator});
  }

  [[nodiscard]] Outcome finish() const {
    Outcome outcome = advance();
    for (int moves = 0; outcome.status == saved && moves < 10; ++moves) outcome = advance();
    return outcome;
  }

  TempDir folder;
  fs::path program;
  std::vector<std::string> emulator;
  std::string allocator;

 private:
  std::string name_;
};

void check_result(const Outcome& outcome, const std::string& result) {
  if (is_for_sanitizers_heap(outcome.out)) return;
  CAPTURE(outcome.err);
  CHECK(outcome.out == result);
  CHECK(outcome.status == finished);
}

void check_refusal(const Outcome& outcome, std::initializer_list<std::string> parts) {
  CAPTURE(outcome.out, outcome.err);
  CHECK(outcome.status == refused);
  for (const std::string& part : parts) CHECK_THAT(outcome.out, contains(part));
}

TEST_CASE("a coroutine that leaves no state in a library resumes rightly", "[libraries]") {
  const auto [name, result] = GENERATE(table<std::string, std::string>({
      {"pure", "10409"},
      {"arguments", "353637"},
      {"reads_setting", "70809"},
      {"table", "10827"},
      {"static", "30507"},
      {"dispatch", "80910"},
      {"counter", "10203"},
      {"same_address", "10101"},
      {"puts_back", "10203"},
      {"puts_back_later", "6"},
      {"outside", "20612"},
      {"other_thread", "10409"},
      {"own_solver", "111213"},
      {"reads_solver", "20304"},
      {"external_solver", "35"},
      {"declared", "10203"},
      {"abseil", "300"},
      {"address", "1"},
      {"brief_descriptor", "10203"},
      {"declared_descriptor", "1"},
      {"tokens", "12"},
      {"signal_again", "1"},
      {"reads_chain", "10203"},
      {"reads_far_solver", "20304"},
      {"handed_out_unused", "10203"},
  }));
  const auto [binding, release] =
      GENERATE(table<std::string, std::string>({{"lazy", "1"}, {"now", "2"}}));
  CAPTURE(name, binding);
  const Job job{binding, name};
  job.install("sample", release);
  check_result(job.finish(), result);
}

TEST_CASE("state that a coroutine leaves in a library refuses its first save", "[libraries]") {
  const auto [name, cause] = GENERATE(table<std::string, std::string>({
      {"handle", "libsample.so, in `sample_open`"},
      {"default", "libsample.so, in `sample_set_precision`"},
      {"thread_local", "thread-local state inside the shared library libsample.so"},
      {"allocated_earlier", "libsample.so, in `sample_set_tolerance`"},
      {"started", "libsample.so, in `sample_start`"},
      {"needed_library", "libsample_base.so, in `sample_set_scale`"},
      {"assigned", "`sample_offset` of the shared library libsample.so"},
      {"random", "libsample.so, in `sample_random`"},
      {"lazy_block", "libsample.so, in `sample_next_id`"},
      {"changed_static", "libsample.so, in `sample_next_ticket`"},
      {"global_solver", "an object that a global leads to, in `sample_advance`"},
      {"owned_solver", "an object that a global leads to, in `sample_advance`"},
      {"far_solver", "an object that a global leads to, in `sample_advance`"},
      {"chain", "an object that a global leads to, in `sample_advance_chain`"},
      {"first_salt", "libsample.so, in `sample_salted`"},
      {"first_scale", "libsample.so, in `sample_scaled_once`"},
      {"first_step", "libsample.so, in `sample_stepped`"},
      {"handed_out", "libsample.so, in a call through a function pointer"},
      {"own_address", "libsample_plugin.so, in a call through a function pointer"},
      {"virtual_state", "libsample.so, in a virtual function"},
      {"plugin_state", "libsample_plugin.so, in `plugin_next`"},
  }));
  const auto [binding, release] =
      GENERATE(table<std::string, std::string>({{"lazy", "1"}, {"now", "2"}}));
  CAPTURE(name, binding);
  const Job job{binding, name};
  job.install("sample", release);
  check_refusal(job.advance(), {"cannot snapshot", cause, "perdure::process_library(\"libsample"});
}

TEST_CASE("a library's blocks are followed under another allocator", "[libraries]") {
  SKIP_UNLESS(!detail::sanitized(), "a sanitizer brings its own allocator");
  const auto [name, result] = GENERATE(table<std::string, std::string>({
      {"allocated_earlier", ""},
      {"changed_static", ""},
      {"global_solver", ""},
      {"owned_solver", ""},
      {"far_solver", ""},
      {"chain", ""},
      {"reads_solver", "20304"},
      {"external_solver", "35"},
  }));
  CAPTURE(name);
  Job job{"lazy", name};
  job.allocator = "libjemalloc.so.2";
  const Outcome outcome = job.finish();
  CHECK(outcome.err.empty());
  if (result.empty()) {
    check_refusal(outcome, {"cannot snapshot", "libsample.so"});
  } else {
    check_result(outcome, result);
  }
}

TEST_CASE("what a library does to the C library counts as the coroutine's", "[libraries]") {
  const auto [name, cause] = GENERATE(table<std::string, std::string>({
      {"descriptor", "holds the open file /dev/null"},
      {"directory", "has changed the working directory"},
      {"environment", "has changed the environment variable `SAMPLE_ZONE`"},
      {"locale", "has changed the locale of `setlocale`"},
      {"signal", "has changed the handler of SIGUSR1"},
  }));
  const auto [binding, release] =
      GENERATE(table<std::string, std::string>({{"lazy", "1"}, {"now", "2"}}));
  CAPTURE(name, binding);
  const Job job{binding, name};
  job.install("sample", release);
  check_refusal(job.advance(), {"cannot snapshot", cause});
}

TEST_CASE("an update of a library refuses only the coroutines that have used it", "[libraries]") {
  const auto [name, library, is_used] = GENERATE(table<std::string, std::string, bool>({
      {"calls_once", "sample", true},
      {"calls_once", "sample_base", true},
      {"calls_once", "sample_plugin", false},
      {"calls_pointer", "sample", true},
      {"calls_virtual", "sample", true},
      {"calls_plugin", "sample_plugin", true},
      {"calls_plugin", "sample", false},
      {"nothing", "sample", false},
      {"declared", "sample", false},
  }));
  const std::string binding = GENERATE("lazy", "now");
  CAPTURE(name, library, binding);
  const Job job{binding, name};
  // The second process makes no call, and must hand on what the first one used.
  REQUIRE(job.advance().status == saved);
  const Outcome second = job.advance();
  if (is_for_sanitizers_heap(second.out)) return;
  REQUIRE(second.status == saved);
  const std::string result = name.starts_with("calls") ? "1" : "10203";
  job.install(library, "2");
  if (is_used) {
    check_refusal(job.advance(), {"cannot resume", "of the shared library lib" + library + ".so,"});
    job.install(library, "1");
  }
  check_result(job.finish(), result);
}

TEST_CASE("the process's own library counts if it laid out a block", "[libraries]") {
  const Job job{"lazy", "declared_block"};
  REQUIRE(job.advance().status == saved);
  job.install("sample", "2");
  check_refusal(job.advance(), {"cannot resume", "libsample.so"});
}

TEST_CASE("a library is given to the process by the name of its file", "[libraries]") {
  CHECK(error_from([] { process_library(""); }).code() == Errc::invalid_argument);
  CHECK(error_from([] { process_library("/lib/libz.so"); }).code() == Errc::invalid_argument);
}

TEST_CASE("a lesser processor refuses only code that was chosen for a better one", "[libraries]") {
  SKIP_UNLESS(!detail::sanitized(), "the emulator has no room for a sanitizer's memory");
  const auto [name, result, is_chosen] = GENERATE(table<std::string, std::string, bool>({
      {"clone", "3", true},
      {"keeps_choice", "55", true},
      {"chooses_again", "10306", false},
  }));
  CAPTURE(name);
  Job job{"lazy", name};
  job.emulator = {"qemu-x86_64", "-cpu", "max"};
  REQUIRE(job.advance().status == saved);
  job.emulator.back() = "Nehalem";
  if (is_chosen) {
    check_refusal(job.advance(), {"cannot resume", "was chosen for a processor with avx"});
    job.emulator.back() = "max";
  }
  check_result(job.finish(), result);
}

TEST_CASE("split debug info counts only while its files are there", "[libraries]") {
  Job job{"now", "host_pointer"};
  check_refusal(job.advance(), {"`pointers[0]`", "points into the process heap"});

  fs::copy_file(job.program, job.folder / "moved");
  job.program = job.folder / "moved";
  check_refusal(job.advance(), {"cannot snapshot", "an address in the process heap", ".dwo back"});

  Job harmless{"now", "pure"};
  harmless.program = job.program;
  check_result(harmless.finish(), "10409");
}

}  // namespace
}  // namespace perdure::test
