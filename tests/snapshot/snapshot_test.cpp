// What snapshots hold, and how they resume. tests/resume moves them between processes.

#include <dirent.h>

#include <perdure/heap.hpp>

#include <algorithm>
#include <thread>
#include <utility>

#include "tests/snapshot/words.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

TEST_CASE("a snapshot leaves its coroutine alone, and resumes any number of times") {
  Words original{{.name = "words"}, words, "one two three"};
  original.next();
  const Snapshot snapshot = Snapshot::from_bytes(original.snapshot().to_bytes());
  const Owner owner = original.owner();
  CHECK(snapshot.info().name == "words");
  CHECK(snapshot.info().owner == owner);

  const Error in_use = error_from([&] { return Words::resume(snapshot); });
  CHECK(in_use.code() == Errc::address_in_use);
  CHECK_THAT(in_use.what(), contains("cannot resume `words`: its address range"));
  CHECK(rest_of(original) == "two three");

  for (int i = 0; i < 2; ++i) {
    Words again = Words::resume(snapshot);
    CHECK(again.value() == "one");
    CHECK(again.owner() == Owner{owner.cookie, 2});
    CHECK(rest_of(again) == "two three");
  }
}

TEST_CASE("a value that was sent, and the heap limit, survive a snapshot") {
  using Sizer = Coroutine<bool, std::vector<int>>;
  std::optional<Sizer> sizer;
  sizer.emplace(
      CoroutineOptions{.heap_limit_bytes = 10'000}, [](Yield<bool, std::vector<int>>& yield) {
        const std::vector<int> sent = yield(false);
        yield(std::ranges::count(sent, 7) == 2000 && ::operator new(2000, std::nothrow) == nullptr);
      });
  sizer->next();
  sizer->send(std::vector(2000, 7));
  const Snapshot snapshot = sizer->snapshot();
  sizer.reset();

  Sizer again = Sizer::resume(snapshot);
  again.next();
  CHECK(again.value());
}

TEST_CASE("each block keeps the generation that made it") {
  using Generations = Coroutine<std::vector<std::uint64_t>>;
  Generations coroutine{[](Yield<std::vector<std::uint64_t>>& yield) {
    for (std::vector<std::vector<char>> blocks;;) {
      blocks.emplace_back(blocks.size() == 1 ? 1'000'000 : 10);
      std::vector<std::uint64_t> generations(blocks.size());
      for (std::size_t i = 0; i < blocks.size(); ++i)
        generations[i] = owner_of(blocks[i].data()).generation;
      yield(generations);
    }
  }};
  for (int i = 0; i < 3; ++i) {
    coroutine.next();
    const Snapshot snapshot = coroutine.snapshot();
    coroutine.stop();
    coroutine = Generations::resume(snapshot);
  }
  coroutine.next();
  CHECK(coroutine.value() == std::vector<std::uint64_t>{1, 2, 3, 4});
}

TEST_CASE("unreachable blocks are counted and left out, unless an option keeps them") {
  Coroutine<int> hider{[](Yield<int>& yield) {
    std::array<std::uintptr_t, 100> hidden{};
    for (auto& address : hidden)
      address = ~reinterpret_cast<std::uintptr_t>(new std::array<int, 10>{5});
    yield(0);
    int sum = 0;
    for (const auto address : hidden) {
      sum += std::unique_ptr<std::array<int, 10>> {
        reinterpret_cast<std::array<int, 10>*>(~address)
        } -> front();
    }
    yield(sum);
  }};
  hider.next();
  // The last few addresses may linger on the stack.
  const SnapshotInfo lean = hider.snapshot().info();
  CHECK(lean.blocks_left_out >= 97);
  CHECK(lean.blocks + lean.blocks_left_out == 100);
  CHECK(lean.bytes_left_out == lean.blocks_left_out * 40);

  const Snapshot whole = hider.snapshot({.keep_unreachable = true});
  CHECK(whole.info().blocks == 100);
  hider.next();
  hider.stop();
  hider = Coroutine<int>::resume(whole);
  hider.next();
  CHECK(hider.value() == 500);
}

std::vector<int> process_numbers;

TEST_CASE("a coroutine resumes in its own process beside blocks that escaped from it") {
  const bool gives_saved_block = GENERATE(false, true);
  Words original{[](Yield<std::string>& yield, bool gives) {
                   std::vector<int> own(100, 1);
                   yield("before");
                   process_numbers = gives ? std::exchange(own, {}) : std::vector<int>(500, 1);
                   yield(std::to_string(own.size()));
                 },
                 gives_saved_block};
  original.next();
  const Snapshot snapshot = original.snapshot();
  rest_of(original);
  const std::vector<int> escaped = std::move(process_numbers);

  if (gives_saved_block) {
    CHECK(error_from([&] { return Words::resume(snapshot); }).code() == Errc::address_in_use);
  } else {
    CHECK(rest_of(Words::resume(snapshot)) == "100");
  }
  CHECK(escaped == std::vector(gives_saved_block ? 100 : 500, 1));
  process_numbers = std::vector<int>{};
  CHECK(escaped_blocks().size() == 1);
}

TEST_CASE("a snapshot of another type of coroutine is refused") {
  const Snapshot snapshot = after_first_word();
  const Error error = error_from([&] { return Coroutine<int, double>::resume(snapshot); });
  CHECK(error.code() == Errc::wrong_type);
  CHECK_THAT(error.what(),
             contains("basic_string") && contains("not this Coroutine<int, double, void>"));
  CHECK(error_from([&] { return Coroutine<std::string, void, int>::resume(snapshot); }).code() ==
        Errc::wrong_type);
}

TEST_CASE("only a coroutine that is suspended on its own heap has a snapshot") {
  Coroutine<int> coroutine{[](Yield<int>& yield) {
    outside([&] { yield(1); });
    [[maybe_unused]] static const int once = (yield(2), 0);
    yield(3);
  }};
  for (const char* place : {"inside perdure::outside", "inside the initializer of a static"}) {
    coroutine.next();
    CHECK_THAT(error_from([&] { return coroutine.snapshot(); }).what(), contains(place));
  }
  coroutine.next();
  CHECK_NOTHROW(coroutine.snapshot());
  coroutine.next();
  CHECK(error_from([&] { return coroutine.snapshot(); }).code() == Errc::invalid_state);
}

TEST_CASE("a pinned executable unwinds through glibc's frames") {
  static Yield<int>* current = nullptr;
  bool is_unwound = false;
  Coroutine<int> scanner{[&](Yield<int>& yield) {
    current = &yield;
    dirent** entries = nullptr;
    try {
      yield(::scandir(
          "/", &entries, [](const dirent*) { return (*current)(1), 0; }, nullptr));
    } catch (const Stopped&) {
      is_unwound = true;
    }
  }};
  scanner.next();
  scanner.stop();
  CHECK(is_unwound);

  const auto shared = std::make_shared<int>();
  std::thread{[&] {
    const std::shared_ptr<int> held{shared, shared.get()};
    ::pthread_exit(nullptr);
  }}.join();
  CHECK(shared.use_count() == 1);
}

}  // namespace
}  // namespace perdure::test
