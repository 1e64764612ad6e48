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
const std::string uninitialized = "which a coroutine initialized and a new process will lack";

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
    {"own-variant-lock", Kind::snapshot_refused, {"`guard`", lock}},
    {"thread-reference", Kind::snapshot_refused, {"`number`", "into thread-local storage"}},
    {"thread-argument", Kind::snapshot_refused, {"`holder`", "into thread-local storage"}},
    {"output-stream", Kind::snapshot_refused, {"`out", "perdure::AppendFile"}},
    {"owned-output-stream", Kind::snapshot_refused, {"out` in", "perdure::AppendFile"}},
    {"end-in-loop", Kind::snapshot_refused, {"cases::end_read_in_loop", heap}},
    {"yielded", Kind::snapshot_refused, {"cases::yielded", heap}},
    {"unaligned", Kind::snapshot_refused, {"cases::unaligned", heap}},
    {"packed", Kind::snapshot_refused, {"cases::packed", heap}},
    {"signed", Kind::snapshot_refused, {"`number`", heap}},
    {"first-element", Kind::snapshot_refused, {"`texts[0]`", heap}},
    {"static-code",
     Kind::snapshot_refused,
     {"static_in_code", "inlined_table()::table", uninitialized}},
    {"static-body", Kind::snapshot_refused, {"static_in_body", "::table", uninitialized}},
    {"static-block", Kind::snapshot_refused, {"called_table()::table", uninitialized}},
    {"static-callee", Kind::snapshot_refused, {"static_in_callee", "::table", uninitialized}},
    {"static-temporary", Kind::snapshot_refused, {"a temporary in", "::table", uninitialized}},
    {"static-once", Kind::snapshot_refused, {"static_once", "once_table", uninitialized}},
    {"hidden", Kind::snapshot_refused, {"cases::hidden_in_integer", heap}},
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

/// What a process prints that takes one case from its snapshot in `folder` to its next one.
std::string step(std::vector<std::string> launcher, const Path& program, const Path& folder,
                 const std::string& name) {
  launcher.insert(launcher.end(), {program, "step", folder, name});
  return run(std::move(launcher)).out;
}

std::size_t count_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

int line_with(const Path& file, std::string_view text) {
  const std::string source = read_file(file);
  return 1 + static_cast<int>(std::ranges::count(source.substr(0, source.find(text)), '\n'));
}

}  // namespace

TEST_CASE("each hazard is refused at the save with its place and remedy", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  const auto verdicts = relay(program, {.prefix = "hazard"});
  check_all(verdicts, {Kind::snapshot_refused});
  // Its messages would name the sanitizer in the place of libc.
  if (detail::sanitized()) return;
  for (const Expected& expected : hazards) {
    const Verdict& verdict = verdicts.at(std::string{"hazard-"} + expected.name);
    CAPTURE(expected.name, verdict.message);
    CHECK(verdict.kind == expected.kind);
    for (const std::string& word : expected.words) CHECK_THAT(verdict.message, contains(word));
  }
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

TEST_CASE("one refusal names every offender once", "[safety]") {
  const Path program = each_build("safety-cases");
  CAPTURE(program);
  const TempDir folder;
  const std::string several = step({}, program, folder.path(), "offenders-several");
  CAPTURE(several);
  for (const char* offender :
       {"`rows[0].text`", "`on_stack`", "`file`", "holds a lock", "::table`"}) {
    CAPTURE(offender);
    CHECK(count_of(offender, several) == 1);
  }
  CHECK(count_of("`rows[", several) == 1);
  CHECK(count_of("perdure::InputFile", several) == 1);

  // Twelve pointers and a lock make thirteen, and ten are shown.
  const std::string many = step({}, program, folder.path(), "offenders-many");
  CAPTURE(many);
  CHECK(count_of(heap, many) == 9);
  CHECK(count_of("perdure::External", many) == 1);
  CHECK_THAT(many, contains(lock) && contains("and 3 more"));
}

TEST_CASE("a static that the host initialized is left to the resume", "[safety]") {
  const Path program = each_build("static-cases");
  CAPTURE(program);
  const std::vector<std::string> initializing{"env", "HOST_INITIALIZES=1"};
  check_all(relay(program, {.prefix = "hazard-hosts", .launcher = initializing}), {Kind::right});
  const TempDir folder;
  CHECK_THAT(step(initializing, program, folder.path(), "hazard-hosts"), contains("saved"));
  CHECK_THAT(step({}, program, folder.path(), "hazard-hosts"),
             contains("hosts_table()::table`, which this process has not initialized"));
}

TEST_CASE("plain data that a coroutine initialized is carried", "[safety]") {
  const Path program = each_build("static-cases");
  CAPTURE(program);
  check_all(relay(program, {.prefix = "carried"}), {Kind::right});
}

TEST_CASE("a static is found by its end, behind any call, and in a thread", "[safety]") {
  const Path program = each_build("static-cases");
  CAPTURE(program);
  const auto verdicts = relay(program, {.prefix = "hazard"});
  check_all(verdicts, {Kind::snapshot_refused});
  CHECK_THAT(verdicts.at("hazard-per-thread").message, contains("::number`, " + uninitialized));
  CHECK_THAT(verdicts.at("hazard-side-effect").message, contains("global_table<2>`"));
  check_all(relay(program, {.prefix = "reference"}), {Kind::snapshot_refused});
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
  // The pointer is used three processes after it was taken.
  const auto verdicts = relay(program, {.mode = "twice", .prefix = "trap"});
  check_all(verdicts, {Kind::trapped});
  if (detail::sanitized()) return;
  CHECK_THAT(verdicts.begin()->second.message,
             contains("coroutine `trap-later-element` used a stale pointer: `texts[5]`"));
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
  const auto hidden = relay(program, {.prefix = "trap", .launcher = launcher});
  check_all(hidden, {Kind::snapshot_refused});
  CHECK_THAT(hidden.begin()->second.message, contains("without address randomization"));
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
  for (const char* name :
       {"global-node", "global-object", "global-value", "global-shared", "global-of-thread",
        "thread", "one-line", "made-unique", "lent", "own-lock", "own-scoped-lock",
        "own-unique-lock", "own-lock-inlined", "own-optional-lock", "own-variant-lock",
        "thread-reference", "thread-argument", "signed"}) {
    verdicts.erase(std::string{"hazard-"} + name);
  }
  if (detail::sanitized()) {
    // Only a trap catches this, and a resume goes ahead without it.
    verdicts.erase("hazard-packed");
  }
  check_all(verdicts, {Kind::snapshot_refused, Kind::trapped});
  // TSan's calls take the address of each of perdure's statics, which hides their sizes.
  if (has_tsan()) return;
  auto harmless = relay(folder / "stripped", {.prefix = "safe"});
  // Only their names show that Protobuf's lazily built descriptors are caches.
  CHECK(harmless.extract("safe-debug-string").mapped().kind == Kind::snapshot_refused);
  check_all(harmless, {Kind::right});
}

TEST_CASE("generated programs resume rightly or are refused at the save", "[safety]") {
  const Path program = each_build("generated-cases");
  CAPTURE(program);
  check_all(relay(program, {.prefix = "safe"}), {Kind::right});
  // An optimizer may remove a hazard.
  check_all(relay(program, {.prefix = "hazard"}), {Kind::right, Kind::snapshot_refused});
}

}  // namespace perdure::test
