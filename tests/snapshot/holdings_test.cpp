// What the runtime notices a coroutine holding, without debug info.

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <mutex>

#include "tests/snapshot/words.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

TEST_CASE("a coroutine that holds an unfinished one is refused, however it holds it") {
  Coroutine<int> outer{[](Yield<int>& yield) {
    const auto hidden = ~reinterpret_cast<std::uintptr_t>(new Words{words, "one"});
    yield(1);
    delete reinterpret_cast<Words*>(~hidden);
    yield(2);
  }};
  outer.next();
  CHECK_THAT(error_from([&] { return outer.snapshot(); }).what(),
             contains("holds another coroutine"));
  outer.next();
  CHECK_NOTHROW(outer.snapshot());
}

TEST_CASE("a descriptor is noticed whichever call opened it") {
  using Open = int (*)();
  const Open open = GENERATE(
      as<Open>{}, [] { return ::fcntl(0, F_DUPFD_CLOEXEC, 0); }, [] { return ::epoll_create(1); },
      [] { return ::inotify_init(); }, [] { return ::fileno(std::tmpfile()); });
  Coroutine<int> holder{[open](Yield<int>& yield) {
    const int descriptor = open();
    yield(descriptor);
    yield(::close(descriptor));
  }};
  holder.next();
  REQUIRE(holder.value() >= 0);
  CHECK(error_from([&] { return holder.snapshot(); }).code() == Errc::snapshot_refused);
  holder.next();
  CHECK_NOTHROW(holder.snapshot());
}

TEST_CASE("the last of many locks is noticed") {
  Coroutine<void> locker{[](Yield<void>& yield) {
    std::array<std::mutex, 40> mutexes;
    for (std::mutex& mutex : mutexes) mutex.lock();
    for (std::size_t i = 0; i + 1 < mutexes.size(); ++i) mutexes[i].unlock();
    yield();
    mutexes.back().unlock();
    yield();
  }};
  locker.next();
  CHECK_THAT(error_from([&] { return locker.snapshot(); }).what(), contains("holds a lock"));
  locker.next();
  CHECK_NOTHROW(locker.snapshot());
}

}  // namespace
}  // namespace perdure::test
