// A shared library, whose calls pass through no wrapper.

#include <chrono>
#include <cstdlib>
#include <ctime>

int plugin_roll() { return std::rand() % 1000; }

bool plugin_waits() {
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds{5};
  const auto nanoseconds = until.time_since_epoch().count();
  const timespec time{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  ::clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
  return std::chrono::steady_clock::now() >= until;
}
