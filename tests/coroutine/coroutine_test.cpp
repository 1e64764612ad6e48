#include <perdure/coroutine.hpp>
#include <perdure/heap.hpp>

#include <cerrno>
#include <cfenv>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <thread>
#include <utility>

#include "snapshot/model/sanitizers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

using Numbers = Coroutine<int>;

static_assert(detail::aliases<int*> && detail::aliases<std::string_view> &&
              detail::aliases<std::span<int>> && detail::aliases<std::shared_ptr<int>> &&
              detail::aliases<std::reference_wrapper<int>> &&
              detail::aliases<std::map<int, std::array<std::optional<const char*>, 2>>>);
static_assert(!detail::aliases<std::map<std::string, std::vector<int>>> &&
              !detail::aliases<void (*)(int*)>);

void count_to(Yield<int>& yield, int last) {
  for (int i = 1; i <= last; ++i) yield(i);
}

std::vector<int> all_of(Numbers numbers) {
  std::vector<int> values;
  while (numbers.next()) values.push_back(numbers.value());
  return values;
}

class CountsEnds {
 public:
  explicit CountsEnds(int& count) : count_(count) {}
  ~CountsEnds() { ++count_; }

 private:
  int& count_;
};

TEST_CASE("a coroutine yields its values and then is done") {
  Numbers numbers{count_to, 2};
  CHECK(error_from([&] { return numbers.value(); }).code() == Errc::invalid_state);
  REQUIRE(numbers.next());
  CHECK(numbers.value() == 1);

  Numbers moved = std::move(numbers);
  REQUIRE(moved.next());
  CHECK_FALSE(moved.done());
  CHECK_FALSE(moved.next());
  CHECK(moved.done());
  CHECK_FALSE(moved.next());
  CHECK(moved.value() == 2);
}

TEST_CASE("a yield returns what was last sent, or a default, and the body has a result") {
  Coroutine<void, std::string, std::string> joiner{[](Yield<void, std::string>& yield) {
    std::string joined;
    for (int i = 0; i < 3; ++i) joined += yield() + ",";
    return joined;
  }};
  joiner.next();
  joiner.send("lost");
  joiner.send("a text that is too long to be stored inline");
  joiner.next();
  joiner.next();
  CHECK(error_from([&] { return joiner.result(); }).code() == Errc::invalid_state);
  joiner.send("last");
  CHECK_FALSE(joiner.next());
  CHECK(joiner.result() == "a text that is too long to be stored inline,,last,");
  CHECK(error_from([&] { joiner.send("late"); }).code() == Errc::invalid_state);
}

TEST_CASE("every value is a copy that its receiver owns") {
  using Bytes = std::vector<char>;
  std::vector<Owner> owners(4);
  const Bytes given(100);
  Coroutine<Bytes, Bytes, Bytes> echo{
      [given, &owners](Yield<Bytes, Bytes>& yield, const Bytes& argument, const std::string& text) {
        Bytes sent = yield(argument);
        owners[0] = owner_of(given.data());
        owners[1] = owner_of(argument.data());
        owners[2] = owner_of(text.data());
        owners[3] = owner_of(sent.data());
        return sent;
      },
      given, "a C string, which is copied as its text"};
  echo.next();
  CHECK(owner_of(echo.value().data()) == Owner{});
  echo.send(given);
  echo.next();
  CHECK(owner_of(echo.result().data()) == Owner{});
  CHECK(echo.owner().generation == 1);
  CHECK(owners == std::vector(4, echo.owner()));
}

TEST_CASE("the body's exception reaches the caller, and outlives the coroutine") {
  const std::string text(100, 'x');
  Numbers thrower{[text](Yield<int>&) { throw std::runtime_error{text}; }};
  CHECK_THROWS_WITH(thrower.next(), text);
  CHECK(thrower.done());
  CHECK_THROWS_WITH(thrower.result(), text);
  CHECK(escaped_blocks().size() == 2);
  thrower = Numbers{count_to, 0};
  CHECK(escaped_blocks().empty());
}

TEST_CASE("an argument that fails to copy fails the constructor, and leaks nothing") {
  struct Uncopyable {
    Uncopyable() = default;
    Uncopyable(const Uncopyable&) { throw 7; }
  };
  const auto body = [](Yield<int>&, const Uncopyable&, const std::string&) {};
  CHECK_THROWS_AS((Numbers{body, Uncopyable{}, std::string(100, 'x')}), int);
  CHECK(current_owner() == Owner{});
  CHECK(escaped_blocks().empty());
}

TEST_CASE("a body may yield from a C library's callback") {
  static Yield<int>* current = nullptr;
  const auto sorts = [](Yield<int>& yield) {
    current = &yield;
    std::array numbers{2, 1};
    std::qsort(numbers.data(), numbers.size(), sizeof(int), [](const void* a, const void* b) {
      if (current != nullptr) (*std::exchange(current, nullptr))(0);
      return *static_cast<const int*>(a) - *static_cast<const int*>(b);
    });
    for (const int number : numbers) yield(number);
  };
  CHECK(all_of(Numbers{sorts}) == std::vector{0, 1, 2});
}

void doubled(Yield<int>& yield, int depth) {
  if (depth == 0) return count_to(yield, 3);
  for (Numbers inner{doubled, depth - 1}; inner.next();) yield(2 * inner.value());
}

TEST_CASE("coroutines nest") {
  CHECK(all_of(Numbers{doubled, 10}) == std::vector{1024, 2048, 3072});

  Numbers halfway{doubled, 10};
  halfway.next();
  halfway.stop();
  CHECK(escaped_blocks().empty());
}

TEST_CASE("misuse is an error, not a crash") {
  SECTION("yielding for an outer coroutine") {
    Numbers outer{[](Yield<int>& yield) { Numbers{[&](Yield<int>&) { yield(1); }}.next(); }};
    CHECK(error_from([&] { outer.next(); }).code() == Errc::invalid_state);
  }
  SECTION("continuing a running coroutine") {
    Numbers* self = nullptr;
    Numbers reentrant{{.name = "self"}, [&](Yield<int>&) { self->next(); }};
    self = &reentrant;
    CHECK_THAT(error_from([&] { reentrant.next(); }).what(), contains("`self`: it is running"));
  }
  SECTION("a stack size out of range") {
    const std::size_t bytes = GENERATE(std::size_t{0}, SIZE_MAX);
    CHECK(error_from([&] { Numbers({.stack_bytes = bytes}, count_to, 1); }).code() ==
          Errc::invalid_argument);
  }
  SECTION("a snapshot in an executable that is not pinned") {
    const Error error = error_from([] { return Numbers{count_to, 1}.snapshot(); });
    CHECK(error.code() == Errc::not_pinned);
    CHECK_THAT(error.what(), contains("perdure_pin"));
  }
  SECTION("a resume in an executable that is not pinned") {
    const TempDir folder;
    run({builds_of("resume").front(), "step", "containers", folder / "snap"});
    const Snapshot snapshot = Snapshot::load(folder / "snap");
    CHECK(error_from([&] { return Numbers::resume(snapshot); }).code() == Errc::not_pinned);
  }
}

TEST_CASE("a coroutine stays on the thread that first continues it") {
  int ends = 0;
  {
    Numbers numbers{[&](Yield<int>& yield) {
      const CountsEnds counted{ends};
      count_to(yield, 5);
    }};
    std::thread{[&] { numbers.next(); }}.join();
    CHECK(error_from([&] { numbers.next(); }).code() == Errc::wrong_thread);
    CHECK(error_from([&] { numbers.stop(); }).code() == Errc::wrong_thread);
    CHECK(numbers.value() == 1);
  }
  CHECK(ends == 1);
}

TEST_CASE("stopping or destroying a suspended coroutine unwinds it") {
  int ends = 0;
  const auto body = [&](Yield<int>& yield) {
    const CountsEnds counted{ends};
    try {
      count_to(yield, 5);
    } catch (const std::exception&) {
      ends = -100;
    }
  };
  Numbers stopped{body};
  stopped.next();
  stopped.stop();
  CHECK(ends == 1);
  CHECK(stopped.done());
  CHECK_THAT(error_from([&] { stopped.result(); }).what(), contains("was stopped"));

  Numbers{body}.next();
  CHECK(ends == 2);

  Numbers{body}.stop();
  CHECK(ends == 2);
}

TEST_CASE("a body that swallows the stop meets it again at its next yield") {
  const int tries = GENERATE(3, INT_MAX);
  int swallowed = 0;
  int ends = 0;
  Numbers stubborn{[&](Yield<int>& yield) {
    const CountsEnds counted{ends};
    while (swallowed < tries) {
      try {
        yield(1);
      } catch (...) {
        ++swallowed;
      }
    }
    yield(2);
    swallowed = -1;
  }};
  stubborn.next();
  stubborn.stop();
  CHECK(stubborn.done());
  // One that never gives in is dropped without being unwound.
  CHECK(swallowed == std::min(tries, 100'000));
  CHECK(ends == (tries == 3 ? 1 : 0));
}

TEST_CASE("a destructor may yield while a stop unwinds, and cleanup may throw") {
  struct Yields {
    Yield<int>& yield;
    ~Yields() { yield(0); }
  };
  const auto body = [](Yield<int>& yield) {
    try {
      const Yields yields{yield};
      yield(1);
    } catch (const Stopped&) {
      throw std::runtime_error{"cleanup failed"};
    }
  };
  Numbers stopped{body};
  stopped.next();
  CHECK_THROWS_WITH(stopped.stop(), "cleanup failed");
  CHECK_NOTHROW(Numbers{body}.next());
}

TEST_CASE("errno, the rounding mode and the exception being handled are each side's own") {
  Numbers inside{[](Yield<int>& yield) {
    try {
      throw 1;
    } catch (int) {
      std::fesetround(FE_UPWARD);
      errno = EDOM;
      yield(0);
      yield(errno == EDOM && std::fegetround() == FE_UPWARD ? 1 : 0);
      throw;
    }
  }};
  errno = ERANGE;
  inside.next();
  const int after = errno;
  CHECK(after == ERANGE);
  CHECK(std::fegetround() == FE_TONEAREST);
  CHECK(std::current_exception() == nullptr);
  try {
    throw 2.0;
  } catch (double) {
    inside.next();
    CHECK(inside.value() == 1);
    CHECK_THROWS_AS(inside.next(), int);
    CHECK_THROWS_AS(throw, double);
  }
}

TEST_CASE("floating-point status flags pass through a switch, both ways") {
  std::feclearexcept(FE_ALL_EXCEPT);
  Numbers inside{[](Yield<int>& yield) {
    const int raised = std::fetestexcept(FE_ALL_EXCEPT);
    std::feclearexcept(FE_ALL_EXCEPT);
    yield(raised);
  }};
  const volatile double tenth = 0.1;
  [[maybe_unused]] const volatile double inexact = tenth * tenth;
  inside.next();
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  CHECK(inside.value() == FE_INEXACT);
  CHECK(raised == 0);
}

TEST_CASE("a program that links perdure::coroutines loads neither SQLite nor cctz") {
  std::string mapped;
  std::getline(std::ifstream{"/proc/self/maps"}, mapped, '\0');
  CHECK_THAT(mapped, contains("libdw") && !contains("libsqlite3") && !contains("libcctz"));
}

TEST_CASE("thousands of coroutines can be suspended at once") {
  // TSan counts each as a thread.
  const int count = detail::sanitized() ? 2'000 : 10'000;
  std::vector<Numbers> many;
  for (int i = 0; i < count; ++i) many.emplace_back(count_to, 2).next();
  int sum = 0;
  for (Numbers& numbers : many) sum += numbers.next() ? numbers.value() : 0;
  CHECK(sum == 2 * count);
}

TEST_CASE("a stack overflow names its coroutine, and other faults are left alone") {
  const std::string program = build_dir() / "bin/faulting_program";
  for (const std::string how : {"recursion", "yielding", "one-frame", "thread", "own-handler"}) {
    CAPTURE(how);
    const Outcome outcome = run({program, how});
    CHECK(outcome.status == (how == "own-handler" ? 42 : 128 + SIGSEGV));
    CHECK_THAT(outcome.err, contains("stack overflow in coroutine `too-deep`, whose stack has 6"));
  }
  const Outcome other = run({program, "unmapped"});
  CHECK(other.status == 128 + SIGSEGV);
  CHECK(other.err.empty());
  CHECK_THAT(run({program, "double-delete"}).err, contains("was it freed twice?"));
}

TEST_CASE("a coroutine can catch bad_alloc when the system has no memory left") {
  CHECK(run({build_dir() / "bin/faulting_program", "no-memory"}).status == 43);
}

}  // namespace
}  // namespace perdure::test
