// usage: memory-KIND evict|save|resume|hint PATH
// Prints what it saw, for process_test.cpp to judge.

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <perdure/coroutine.hpp>
#include <perdure/process_state.hpp>
#include <perdure/runtime.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <list>
#include <map>
#include <numeric>
#include <thread>

#include "snapshot/capture/safety/traps.hpp"
#include "snapshot/model/sanitizers.hpp"

namespace {

using namespace std::chrono_literals;

bool takes_addresses_as_hints = false;

constexpr int sharer_count = 60;
constexpr int heavy_count = 300;
constexpr std::size_t heavy_bytes = 512 * 1024;

/// It is on the process heap, so no global points to what tasks put in it.
struct Service {
  std::map<int, std::string> map;
  std::list<std::string> list;
  std::array<std::string, sharer_count> texts;
  std::array<std::shared_ptr<std::string>, sharer_count> shared;
  std::array<std::atomic<std::string*>, sharer_count> moving{};
};

Service* service = nullptr;
std::map<int, std::string> global_map;

std::string line(int n) { return "a line too long to lie in its string: " + std::to_string(n); }

/// Gives lines to the process, and keeps a way to each.
std::size_t share(perdure::Context& ctx, int n) {
  const auto index = static_cast<std::size_t>(n);
  const std::string& global = global_map[n] = line(n);
  const std::string& mapped = service->map[n] = line(n);
  const std::string& listed = service->list.emplace_back(line(n));
  const std::string_view text = service->texts.at(index) = line(n);
  const auto shared = service->shared.at(index) = std::make_shared<std::string>(line(n));
  const std::string* moving = service->moving.at(index) = new std::string{line(n)};
  ctx.receive<bool>("never");
  return global.size() + mapped.size() + listed.size() + shared->size() + moving->size() +
         text.find(':');
}

/// Gives nothing away, though no type says so.
bool weigh(perdure::Context& ctx, int n) {
  const auto load = std::make_shared<std::string>(heavy_bytes, static_cast<char>(n));
  ctx.receive<bool>("wake");
  return *load == std::string(heavy_bytes, static_cast<char>(n));
}

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * static_cast<std::size_t>(::getpagesize());
}

template <class Condition>
bool comes_true(Condition holds) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (!holds() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(5ms);
  return holds();
}

int count_right_lines() {
  int right = 0;
  for (int n = 0; n < sharer_count; ++n) {
    const auto index = static_cast<std::size_t>(n);
    right += static_cast<int>(
        global_map.at(n) == line(n) && service->map.at(n) == line(n) &&
        std::ranges::count(service->list, line(n)) == 1 && service->texts.at(index) == line(n) &&
        *service->shared.at(index) == line(n) && *service->moving.at(index) == line(n));
  }
  return right;
}

void evict(const std::string& path) {
  service = new Service;
  perdure::process_variable(service);
  perdure::process_variable(global_map);
  perdure::Runtime runtime{
      {.store = perdure::sqlite(path), .scheduler_threads = 1, .memory_budget_bytes = 1}};
  runtime.define("share", share);
  runtime.define("weigh", weigh);
  runtime.start();
  std::uint64_t submitted = 0;
  const auto evict_new = [&](const std::string& name, int from, int to) {
    for (int n = from; n < to; ++n, ++submitted) runtime.submit(name, name + std::to_string(n), n);
    comes_true([&] { return runtime.counters().evictions >= submitted; });
  };
  evict_new("share", 0, sharer_count);

  // These pointers are never long in one place, and are soon nowhere else.
  std::jthread mover{[](const std::stop_token& stop) {
    std::array<std::atomic<std::string*>, sharer_count> held{};
    for (int swaps = 0; swaps % 2 != 0 || !stop.stop_requested(); ++swaps) {
      for (std::size_t i = 0; i < held.size(); ++i) {
        held.at(i) = service->moving.at(i).exchange(held.at(i));
      }
      std::this_thread::sleep_for(100us);
    }
  }};
  const std::size_t most_bytes = resident_bytes() + heavy_count * heavy_bytes / 2;
  evict_new("weigh", 0, heavy_count);
  const bool is_freed =
      perdure::detail::sanitized() || comes_true([&] { return resident_bytes() < most_bytes; });
  mover.request_stop();
  mover.join();

  int woken = 0;
  for (int n = 0; n < heavy_count; n += 10) {
    runtime.signal("weigh" + std::to_string(n), "wake", true);
    woken += static_cast<int>(runtime.handle<bool>("weigh" + std::to_string(n)).get());
  }
  std::printf("%d lines right, memory %s, %d woken, %lu from snapshots\n", count_right_lines(),
              is_freed ? "freed" : "kept", woken, runtime.counters().recoveries_from_snapshot);
}

using Sums = perdure::Coroutine<int>;

void sums(perdure::Yield<int>& yield) {
  std::vector<int> numbers;
  for (int n = 1;; ++n) {
    numbers.push_back(n);
    yield(std::accumulate(numbers.begin(), numbers.end(), 0));
  }
}

/// Keeps an address of the process where no type shows it.
void hides(perdure::Yield<int>& yield) {
  const volatile auto address = reinterpret_cast<std::uintptr_t>(service);
  yield(0);
  yield(static_cast<int>(reinterpret_cast<const Service*>(address)->map.size()));
}

void save(const std::string& path) {
  Sums summing{sums};
  for (int i = 0; i < 3; ++i) summing.next();
  summing.save_snapshot(path);
  service = new Service;
  Sums hiding{hides};
  hiding.next();
  hiding.save_snapshot(path + ".hidden", {.checks = false});
}

void resume(const std::string& path) {
  Sums resumed = Sums::resume(perdure::Snapshot::load(path));
  resumed.next();
  std::printf("%d\n", resumed.value());
}

template <class Operation>
void print_failure(Operation operation) {
  try {
    operation();
    std::puts("no failure");
  } catch (const perdure::Error& error) {
    std::puts(error.what());
  }
}

void hint() {
  takes_addresses_as_hints = true;
  Sums live{sums};
  live.next();
  const perdure::Snapshot early = live.snapshot();
  live.next();
  print_failure([&] { Sums::resume(early).next(); });
  live.next();
  std::printf("the live one yields %d\n", live.value());

  const auto in_use = std::make_unique<int>();
  perdure::detail::ResumeConditions conditions;
  conditions.traps.push_back(
      {perdure::detail::address_of(in_use.get()) / 4096 * 4096, "a word held an address"});
  print_failure([&] { perdure::detail::Traps{}.reserve(conditions); });
}

}  // namespace

#ifndef __SANITIZE_THREAD__
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" void* mmap(void* at, size_t bytes, int rights, int flags, int file, off_t offset) {
  if (takes_addresses_as_hints) flags &= ~MAP_FIXED_NOREPLACE;
  return reinterpret_cast<void*>(::syscall(SYS_mmap, at, bytes, rights, flags, file, offset));
}
#endif

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string_view command = argv[1];
  if (command == "evict") evict(argv[2]);
  if (command == "save") save(argv[2]);
  if (command == "resume") resume(argv[2]);
  if (command == "hint") hint();
}
