#include <perdure/resume_check.hpp>

#include <unistd.h>

#include <climits>
#include <cmath>
#include <iostream>
#include <map>
#include <mutex>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"

namespace perdure::test {
namespace {

using Verdict = ResumeReport::Verdict;
using Numbers = Coroutine<int>;

// Without the checks, a coroutine that uses its process goes wrong, and is not refused.
const ResumeCheckOptions unchecked{.snapshot = {.checks = false}, .resume = {.checks = false}};

int counter = 0;
int step_size = 1;
const std::string built_before_main(40, 'x');

void count_to(Yield<int>& yield, int last) {
  for (int n = 1; n <= last; ++n) yield(n);
}

Numbers counting(int last) { return Numbers{count_to, last}; }

/// Yields once, and then calls `action` if it finds itself in another process.
template <class Action>
ResumeReport check_after_move(Action action, const ResumeCheckOptions& options = unchecked) {
  const auto body = [action](Yield<int>& yield) {
    const pid_t first = ::getpid();
    yield(1);
    if (::getpid() != first) action();
  };
  return check_resumes([body] { return Numbers{body}; }, options);
}

std::string printed(const ResumeReport& report) { return detail::value_text(report); }

}  // namespace

TEST_CASE("a coroutine that keeps to itself is right, in each of several checks", "[check]") {
  const int last = GENERATE(1, 3);
  const ResumeReport report = check_resumes([last] { return counting(last); });
  CHECK(report);
  CHECK(report.yields == static_cast<std::size_t>(last));
  CHECK(report.moves == report.yields);
}

TEST_CASE("a wrong value is reported with both sides", "[check]") {
  const auto body = [](Yield<int>& yield) {
    for (int n = 0; n < 3; ++n) yield(++counter);
  };
  const ResumeReport report = check_resumes([body] { return Numbers{body}; }, unchecked);
  CHECK_FALSE(report);
  CHECK(printed(report) ==
        "wrong after 1 yield and 1 move: the moved coroutine yields 1, and the uninterrupted one "
        "yields 2");
}

TEST_CASE("neither run sees what the caller or the other run left in memory", "[check]") {
  counter = 7;
  const auto body = [](Yield<void>& yield) {
    const int before = std::exchange(counter, 7);
    yield();
    return std::pair{before, counter};
  };
  const ResumeReport report =
      check_resumes([body] { return Coroutine<void, void, std::pair<int, int>>{body}; }, unchecked);
  CHECK(report.expected == "returns (0, 7)");
  CHECK(report.actual == "returns (0, 0)");
}

TEST_CASE("each process has the globals, the set-up and the captures", "[check]") {
  const std::vector<std::string> words{std::string(30, 'a'), std::string(50, 'b')};
  const auto body = [](Yield<int>& yield, const std::vector<std::string>& given) {
    for (int n = 0; n < 3; ++n) {
      if (step_size != 30 || built_before_main.size() != 40 || given.at(1).size() != 50) ::abort();
      yield(n);
    }
  };
  const auto make = [=] { return Numbers{body, words}; };
  CHECK(
      check_resumes(make, {.set_up = [words] { step_size = static_cast<int>(words[0].size()); }}));

  const Error error = error_from([&] { return check_resumes(make); });
  CHECK(error.code() == Errc::invalid_argument);
  CHECK_THAT(error.what(), contains("uninterrupted run failed") && contains("`set_up`"));
}

TEST_CASE("replies reach the coroutine in both runs", "[check]") {
  using Adder = Coroutine<int, int, int>;
  const auto body = [](Yield<int, int>& yield) {
    int total = 1;
    for (int n = 0; n < 3; ++n) total += yield(total);
    return total + std::exchange(counter, 0);
  };
  // Only the uninterrupted run ends in a process that has replied.
  const auto reply = [](Adder& adder, std::size_t number) {
    adder.send(adder.value() * static_cast<int>(number));
    counter = 100;
  };
  const ResumeReport report = check_resumes([body] { return Adder{body}; }, reply, unchecked);
  CHECK(report.expected == "returns 124");
  CHECK(report.actual == "returns 24");
}

TEST_CASE("a long coroutine moves at only some yields, and an endless one is cut off", "[check]") {
  const ResumeReport some = check_resumes([] { return counting(1000); }, {.every = 400});
  CHECK(printed(some) == "right after 1000 yields and 2 moves");
  const ResumeReport cut = check_resumes([] { return counting(INT_MAX); }, {.max_yields = 3});
  CHECK(cut);
  CHECK(cut.moves == 2);
}

TEST_CASE("a refusal is reported with its place and reason", "[check]") {
  const auto body = [](Yield<int>& yield) {
    yield(1);
    std::mutex mutex;
    const std::lock_guard lock{mutex};
    yield(2);
  };
  const ResumeReport report = check_resumes([body] { return Numbers{body}; });
  CHECK_THAT(printed(report), contains("refused after 2 yields and 1 move: cannot snapshot") &&
                                  contains("holds a lock"));
}

TEST_CASE("a process that dies, exits or hangs is a crash", "[check]") {
  const ResumeReport aborted = check_after_move([] {
    std::cerr << "last words\n";
    ::abort();
  });
  CHECK(aborted.verdict == Verdict::crashed);
  CHECK_THAT(aborted.reason, contains("signal 6") && contains("wrote: last words"));
  CHECK_THAT(printed(check_after_move([] { ::_exit(0); })),
             contains("crashed after 1 yield and 1 move: the process exited with status 0"));

  ResumeCheckOptions impatient = unchecked;
  impatient.patience = std::chrono::milliseconds{100};
  CHECK_THAT(check_after_move([] { ::pause(); }, impatient).reason, contains("hung"));
}

TEST_CASE("a stale pointer that is used is a trap", "[check]") {
  SKIP_UNLESS(!detail::sanitized(), "a sanitizer's heap leaves no room for a trap");
  const auto body = [](Yield<int>& yield) {
    const char* text = built_before_main.c_str();
    yield(1);
    yield(*text);
  };
  const ResumeReport report =
      check_resumes([body] { return Numbers{body}; }, {.snapshot = {.checks = false}});
  CAPTURE(report);
  CHECK(report.verdict == Verdict::trapped);
}

TEST_CASE("exceptions are compared, and output if that is asked for", "[check]") {
  CHECK(check_after_move([] { throw std::range_error{"too far"}; }).actual ==
        "throws std::range_error: too far");

  const auto print = [] { std::cout << "moved"; };
  CHECK(check_after_move(print));
  ResumeCheckOptions with_output = unchecked;
  with_output.compare_output = true;
  CHECK(check_after_move(print, with_output).actual == "prints \"moved\" and returns");
}

TEST_CASE("a check with nothing to compare is an error", "[check]") {
  const auto message_of = [](const auto& make, const ResumeCheckOptions& options = {}) {
    const Error error = error_from([&] { return check_resumes(make, options); });
    CHECK(error.code() == Errc::invalid_argument);
    return std::string{error.what()};
  };
  int last = 2;
  CHECK_THAT(message_of([&] { return counting(last); }), contains("must capture by value"));
  const auto two = [] { return counting(2); };
  CHECK_THAT(message_of(two, {.every = 3}), contains("never move"));
  CHECK_THAT(message_of(two, {.every = 0}), contains("`every`"));
  CHECK_THAT(message_of([] { return Numbers{[](Yield<int>& yield) { yield(::getpid()); }}; }),
             contains("two uninterrupted runs differ"));
}

TEST_CASE("an unpinned program is told to pin itself", "[check]") {
  const Outcome outcome = run({build_dir() / "bin/unpinned-check"});
  CHECK(outcome.status == 3);
  CHECK_THAT(outcome.out, contains("cannot check resumes") && contains("call perdure_pin"));
}

TEST_CASE("values that differ have different text", "[check]") {
  using detail::value_text;
  enum class Colour { red, green };
  CHECK(value_text(0.1) == "0.1");
  CHECK(value_text(std::nextafter(0.1, 1)) == "0.10000000000000002");
  CHECK(value_text(std::vector<std::string>{"a, b", "\""}) == R"(["a, b", "\""])");
  CHECK(value_text(std::map<char, std::optional<Colour>>{{'a', Colour::green}, {'b', {}}}) ==
        "[(97, 1), (98, nullopt)]");
  CHECK(value_text(std::vector<std::variant<std::monostate, int, long>>{{}, 1, 1L}) ==
        "[#0 {}, #1 1, #2 1]");
}

}  // namespace perdure::test
