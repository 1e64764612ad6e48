#include <algorithm>

#include "tests/safety/relay.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"

namespace perdure::test {
namespace {

using Kind = Verdict::Kind;
using Path = std::filesystem::path;

struct Expected {
  const char* name;
  Kind kind;
  std::vector<std::string> words;
};

const std::string heap = "points into the process heap";
const std::string lock = "holds a lock; release it";
const std::string uninitialized = "which this process has not initialized; run its initializer";

const std::vector<Expected> hazards{
    {"local",
     Kind::snapshot_refused,
     {"`text` in cases::local_pointer", heap, "perdure::External"}},
    {"stack", Kind::snapshot_refused, {"`text`", "a thread's stack"}},
    {"thread-local", Kind::snapshot_refused, {"`text`", "thread-local storage"}},
    {"library-data", Kind::snapshot_refused, {"`text`", "the shared library libc.so"}},
    {"other-coroutine", Kind::snapshot_refused, {"`text`", "another coroutine"}},
    {"reference", Kind::snapshot_refused, {"cases::reference", heap}},
    {"iterator", Kind::snapshot_refused, {"cases::iterator", heap}},
    {"closure", Kind::snapshot_refused, {"`later", heap}},
    {"container", Kind::snapshot_refused, {"`rows[7][1].text`", heap}},
    {"interface", Kind::snapshot_refused, {"`reader->text_`", heap}},
    {"malloc", Kind::snapshot_refused, {"`copy`", heap}},
    {"cleanup", Kind::snapshot_refused, {"`text`", heap}},
    {"switch", Kind::snapshot_refused, {"`text`", heap}},
    {"library-function", Kind::snapshot_refused, {"`lengths", "the shared library libc.so"}},
    {"library-frame", Kind::snapshot_refused, {"call_from_library (host.cpp:", "frame of", "libc"}},
    {"nested", Kind::snapshot_refused, {"`inner", "another coroutine"}},
    {"lock-guard", Kind::snapshot_refused, {"cases::lock_guard", lock}},
    {"c-lock", Kind::snapshot_refused, {"cases::c_lock", lock}},
    {"c-file", Kind::snapshot_refused, {"`file`", "perdure::InputFile"}},
    {"stream", Kind::snapshot_refused, {"`in`", "perdure::InputFile"}},
    {"socket", Kind::snapshot_refused, {"cases::open_socket", "holds a socket"}},
    {"thread", Kind::snapshot_refused, {"`worker`", "holds a thread"}},
    {"global-node", Kind::snapshot_refused, {"registry`", "perdure::outside"}},
    {"global-object", Kind::snapshot_refused, {"cases::object_of_global", "instance`"}},
    {"global-shared", Kind::snapshot_refused, {"cases::shared_with_global", "published`"}},
    {"global-of-thread",
     Kind::snapshot_refused,
     {"cases::buffer_of_thread_local", "a thread_local"}},
    {"one-line", Kind::snapshot_refused, {"`seen[0]`", heap}},
    {"made-unique", Kind::snapshot_refused, {"cases::made_unique", heap}},
    {"lent", Kind::snapshot_refused, {"`text`", heap}},
    {"owned-stream", Kind::snapshot_refused, {"cases::owned_stream", "perdure::InputFile"}},
    {"bare-lock", Kind::snapshot_refused, {"cases::bare_lock", lock}},
    {"own-lock", Kind::snapshot_refused, {"`guard`", lock}},
    {"own-scoped-lock", Kind::snapshot_refused, {"`guard`", lock}},
    {"own-unique-lock", Kind::snapshot_refused, {"`guard`", lock}},
    {"own-lock-inlined", Kind::snapshot_refused, {"`guard` in cases::lock_in_loop", lock}},
    {"own-optional-lock", Kind::snapshot_refused, {"`guard`", lock}},
    {"thread-reference", Kind::snapshot_refused, {"`number`", "into thread-local storage"}},
    {"thread-argument", Kind::snapshot_refused, {"`holder`", "into thread-local storage"}},
    {"output-stream", Kind::snapshot_refused, {"`out", "perdure::AppendFile"}},
    {"owned-output-stream", Kind::snapshot_refused, {"out` in", "perdure::AppendFile"}},
    {"end-in-loop", Kind::snapshot_refused, {"cases::end_read_in_loop", heap}},
    {"yielded",
     Kind::trapped,
     {"coroutine `hazard-yielded` used a stale pointer", "cases::yielded"}},
    {"time-zone", Kind::trapped, {"`time.tm_zone` in cases::time_zone"}},
    {"unaligned", Kind::trapped, {"cases::unaligned"}},
    {"static-code",
     Kind::resume_refused,
     {"static_in_code", "inlined_table()::table", uninitialized}},
    {"static-body", Kind::resume_refused, {"static_in_body", "::table", uninitialized}},
    {"static-block", Kind::resume_refused, {"called_table()::table", uninitialized}},
    {"static-callee", Kind::resume_refused, {"static_in_callee", "::table", uninitialized}},
    {"static-temporary", Kind::resume_refused, {"a temporary in", "::table", uninitialized}},
    {"static-once", Kind::resume_refused, {"static_once", "once_table", uninitialized}},
    // The pointer is used three processes after it was taken.
    {"hidden", Kind::trapped, {"coroutine `hazard-hidden` used a stale pointer"}},
};

Path each_build(std::string_view program) { return GENERATE_COPY(from_range(builds_of(program))); }

/// Checks that there are verdicts, and that each is one of `allowed`.
void check_all(const std::map<std::string, Verdict>& verdicts, const std::vector<Kind>& allowed) {
  CHECK(!verdicts.empty());
  for (const auto& entry : verdicts) {
    CAPTURE(entry.first, entry.second.kind, entry.second.message);
    CHECK((std::ranges::count(allowed, entry.second.kind) == 1 ||
           is_for_sanitizers_heap(entry.second.message)));
  }
}

const std::vector<Kind> caught{Kind::snapshot_refused, Kind::resume_refused, Kind::trapped};

void check_caught(std::map<std::string, Verdict> verdicts) {
  if (detail::sanitized()) {
    // Only a trap catches these two, and a resume goes ahead without theirs.
    for (const char* name : {"hazard-unaligned", "hazard-packed"}) verdicts.erase(name);
  }
  check_all(verdicts, caught);
}

int line_with(const Path& file, std::string_view text) {
  const std::string source = read_file(file);
  return 1 + static_cast<int>(std::ranges::count(source.substr(0, source.find(text)), '\n'));
}

}  // namespace

TEST_CASE("each hazard is caught with its place and remedy", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  const auto verdicts = relay(program, {.prefix = "hazard"});
  check_caught(verdicts);
  // Its messages would name the sanitizer in the place of libc.
  if (detail::sanitized()) return;
  for (const Expected& expected : hazards) {
    const Verdict& verdict = verdicts.at(std::string{"hazard-"} + expected.name);
    CAPTURE(expected.name, verdict.message);
    CHECK(verdict.kind == expected.kind);
    for (const std::string& word : expected.words) CHECK_THAT(verdict.message, contains(word));
  }
  // It is trapped where the vector's length is optimized out.
  CHECK_THAT(verdicts.at("hazard-packed").message, contains("cases::packed"));
  const int line = line_with(source_dir() / "tests/programs/safety/hazards.cpp", "a test expects");
  CHECK_THAT(verdicts.at("hazard-local").message,
             contains("(hazards.cpp:" + std::to_string(line) + ")"));
}

TEST_CASE("near misses resume", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  check_all(relay(program, {.prefix = "safe"}), {Kind::right});
  // A stripped program is refused for these.
  check_all(relay(program, {.prefix = "typed"}), {Kind::right});
  // These leave a trap that must be reserved.
  check_all(relay(program, {.prefix = "doubtful"}), {Kind::right});
}

TEST_CASE("a process that has initialized a static resumes its users", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  check_all(relay(program, {.mode = "warm", .prefix = "hazard-static"}), {Kind::right});
}

TEST_CASE("a static is found by its end, behind any call, and in a thread", "[safety]") {
  const Path program = each_build("static-cases");
  CAPTURE(program);
  const auto verdicts = relay(program, {.prefix = "hazard"});
  check_all(verdicts, {Kind::resume_refused});
  CHECK_THAT(verdicts.at("hazard-per-thread").message,
             contains("::number`, which this thread has not initialized"));
  // Whether the address is kept or computed again is up to the optimizer.
  check_all(relay(program, {.prefix = "reference"}),
            {Kind::snapshot_refused, Kind::resume_refused});
  check_all(relay(program, {.mode = "warm", .prefix = "hazard"}), {Kind::right});
  check_all(relay(program, {.prefix = "safe"}), {Kind::right});
}

TEST_CASE("threads that take snapshots at the same time get the same verdicts", "[safety]") {
  const Path program = each_build("static-cases");
  CAPTURE(program);
  const auto alone = relay(program);
  const auto together = relay(program, {.mode = "threads"});
  CHECK(together.size() > 8);
  for (const auto& entry : alone) {
    CAPTURE(entry.first);
    CHECK(together.at(entry.first).kind == entry.second.kind);
    CHECK(together.at(entry.first).message == entry.second.message);
  }
}

TEST_CASE("traps last through a resume in the same process", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  check_all(relay(program, {.mode = "twice", .prefix = "hazard-hidden"}), {Kind::trapped});
}

TEST_CASE("the override lets a refused coroutine through, right or wrong", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  check_all(relay(program, {.mode = "unchecked", .prefix = "hazard-lock-guard"}), {Kind::right});
  check_all(relay(program, {.mode = "unchecked", .prefix = "hazard-static-body"}), {Kind::wrong});
}

TEST_CASE("without address randomization, only a pointer that may be used refuses", "[safety]") {
  const std::vector<std::string> launcher{"setarch", "-R"};
  SKIP_UNLESS(run({"setarch", "-R", "true"}).status == 0, "randomization cannot be turned off");
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  check_all(relay(program, {.prefix = "safe", .launcher = launcher}), {Kind::right});
  const auto hidden = relay(program, {.prefix = "hazard-hidden", .launcher = launcher});
  check_all(hidden, {Kind::resume_refused});
  CHECK_THAT(hidden.begin()->second.message, contains("cannot reserve"));
}

TEST_CASE("a stripped program gets the checks that need no types", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  const TempDir folder;
  REQUIRE(run({"strip", "-o", folder / "stripped", program}).status == 0);
  auto verdicts = relay(folder / "stripped", {.prefix = "hazard"});
  for (const char* name : {"hazard-local", "hazard-library-frame", "hazard-c-lock"}) {
    CHECK(verdicts.at(name).kind == Kind::snapshot_refused);
  }
  // Only types show these.
  for (const char* name : {"global-node", "global-object", "global-value", "global-shared",
                           "global-of-thread", "thread", "one-line", "made-unique", "lent",
                           "own-lock", "own-scoped-lock", "own-unique-lock", "own-lock-inlined",
                           "own-optional-lock", "thread-reference", "thread-argument"}) {
    verdicts.erase(std::string{"hazard-"} + name);
  }
  check_caught(verdicts);
  // TSan's calls take the address of each of perdure's statics, which hides their sizes.
  if (has_tsan()) return;
  check_all(relay(folder / "stripped", {.prefix = "safe"}), {Kind::right});
}

TEST_CASE("generated programs resume rightly or are caught", "[safety]") {
  const Path program = each_build("generated-cases");
  CAPTURE(program);
  check_all(relay(program, {.prefix = "safe"}), {Kind::right});
  // An optimizer may remove a hazard.
  check_all(relay(program, {.prefix = "hazard"}),
            {Kind::right, Kind::snapshot_refused, Kind::resume_refused, Kind::trapped});
}

}  // namespace perdure::test
