// Coroutines that use the executable's variables.
//
//   variable-cases list              each case, and the variable that it is refused for or `-`
//   variable-cases whole NAME        runs one to its end
//   variable-cases step NAME FILE    runs one to its next yield, from and to the snapshot FILE

#include <perdure/coroutine.hpp>
#include <perdure/heap.hpp>
#include <perdure/process_state.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

namespace {

using Yield = perdure::Yield<void>;
using Work = perdure::Coroutine<void, void, long>;

struct Case {
  const char* name;
  const char* refused_for;
  /// The work between two yields.
  long (*round)(int);
  /// What `main` does first, and after each yield.
  void (*host)();
};

std::vector<Case>& all_cases() {
  static std::vector<Case> all;
  return all;
}

#define CASE(name, refused_for, host)                                 \
  long name(int);                                                     \
  [[maybe_unused]] const Case name##_case =                           \
      all_cases().emplace_back(Case{#name, refused_for, name, host}); \
  long name([[maybe_unused]] int round)

/// It is never true, which no compiler knows.
volatile bool never = false;

// These change a variable, and read it again.

CASE(static_generator, "generator", nullptr) {
  static std::mt19937 generator{42};
  return static_cast<long>(generator() % 100);
}

CASE(thread_generator, "generator", nullptr) {
  thread_local std::minstd_rand generator{static_cast<unsigned>(all_cases().size())};
  return static_cast<long>(generator() % 100);
}

int next_id = 0;
CASE(numbering, "next_id", nullptr) { return next_id++; }

std::atomic<long> tickets;
CASE(atomic_numbering, "tickets", nullptr) { return tickets.fetch_add(1); }

thread_local int per_thread[8];
CASE(thread_array, "per_thread", nullptr) { return per_thread[round / 4] += 3; }

int flipped = 0;
CASE(by_switch, "flipped", nullptr) {
  switch (round) {
    case 0:
      flipped = 7;
      return 1;
    case 1:
      return flipped;
    case 2:
      return std::printf("two ");
    case 3:
      return ::getpid();
    case 4:
      return ::getppid();
    default:
      return 0;
  }
}

long caught = 0;
CASE(in_handler, "caught", nullptr) {
  try {
    if (!never) throw 1;
  } catch (int) {
    caught += 2;
  }
  return caught;
}

struct Account {
  long balance = 0;
} account;
[[gnu::noinline]] long deposit(Account* into, long amount) { return into->balance += amount; }
CASE(through_parameter, "account", nullptr) { return deposit(&account, 5); }

long pointed_to = 0;
long* pointer = &pointed_to;
CASE(through_global_pointer, "pointed_to", [] { pointer = never ? nullptr : &pointed_to; }) {
  ++*pointer;
  return pointed_to;
}

struct Source {
  virtual ~Source() = default;
  virtual long next() = 0;
};
long drawn = 0;
struct CountingSource : Source {
  long next() override { return ++drawn; }
};
[[gnu::noinline]] long draw(Source& source) { return source.next(); }
CASE(through_virtual, "drawn", nullptr) {
  CountingSource source;
  return draw(source);
}

long calls = 0;
std::function<long()> callback;
CASE(through_global_function, "calls", [] { callback = [] { return ++calls; }; }) {
  return callback();
}

long stack_top = 0;
CASE(through_static_table, "stack_top", nullptr) {
  static const std::map<int, std::function<long()>> operations{{0, [] { return ++stack_top; }}};
  return operations.at(0)();
}

long applied = 0;
struct Operations {
  long (*apply)();
};
constexpr Operations counting{[] { return ++applied; }};
constexpr Operations idle{[] { return 0L; }};
constexpr const Operations* drivers[]{&idle, &counting, &counting};
CASE(through_constant_tables, "applied", nullptr) { return drivers[never ? 0 : round]->apply(); }

struct Walk : Source {
  long position = 0;
  long next() override { return position += 3; }
};
std::unique_ptr<Source> walk = std::make_unique<Walk>();
CASE(owned_object, "walk", nullptr) { return walk->next(); }

std::vector<long> cells(100'000);
CASE(vector_in_place, "cells", nullptr) { return cells.back() += 2; }

std::vector<std::vector<int>> board(20, std::vector<int>(20));
CASE(nested_in_place, "board", nullptr) { return ++board[17][19]; }

struct Model {
  std::array<double, 1000> table{};
  std::vector<long> state = std::vector<long>(4);
};
std::unique_ptr<Model> model = std::make_unique<Model>();
CASE(behind_a_table, "model", nullptr) { return ++model->state[1]; }

std::vector<std::shared_ptr<long>> sparse = [] {
  std::vector<std::shared_ptr<long>> slots(1000);
  slots[700] = std::make_shared<long>();
  return slots;
}();
CASE(sparse_slots, "sparse", nullptr) { return ++*sparse[700]; }

long* centre = std::next(new long[2000](), 1000);
CASE(inside_a_block, "centre", nullptr) { return ++centre[100]; }

std::map<std::string, int> stock{{"bolt", 9}, {"nut", 7}, {"screw", 5}, {"washer", 3}};
CASE(map_in_place, "stock", nullptr) { return --stock.at("washer"); }

std::vector<int> deck{1, 2, 3, 4, 5};
CASE(by_algorithm, "deck", nullptr) {
  std::rotate(deck.begin(), deck.begin() + 1, deck.end());
  return deck.front();
}

char text[32];
CASE(by_c_library, "text", nullptr) {
  if (round == 0) std::snprintf(text, sizeof text, "%d", round + 17);
  return text[0];
}

long level = 0;
CASE(changed_outside, "level", nullptr) {
  perdure::outside([] { level += 4; });
  return level;
}

// The code that adds is given only an address that lies in the process heap.
long far_total = 0;
struct Adder {
  explicit Adder(long* to) : total(to) {}
  virtual ~Adder() = default;
  virtual void add() { *total += 6; }
  long* total;
};
struct IdleAdder : Adder {
  using Adder::Adder;
  void add() override {}
};
std::unique_ptr<Adder> adder =
    never ? std::make_unique<IdleAdder>(nullptr) : std::make_unique<Adder>(&far_total);
CASE(through_heap_pointer, "far_total", nullptr) {
  adder->add();
  return far_total;
}

char seventh[16];
CASE(through_stack_argument, "seventh", nullptr) {
  char letter = 0;
  if (round == 0) std::sscanf("abcde", "%c%c%c%c%15s", &letter, &letter, &letter, &letter, seventh);
  return seventh[0];
}

// These are safe.

CASE(stream_format, "-", nullptr) {
  if (round == 0) std::cout << std::setprecision(12) << std::setfill('.');
  std::cout << std::setw(16) << 1.0 / 3 << '\n';
  std::cerr << std::flush;
  return 0;
}

}  // namespace

// No compiler may drop these for being unread.
struct Totals {
  long rounds = 0;
  long limit = 10;
  double sum = 0;
} totals;
int visits = 0;
std::atomic<int> atomic_visits;
std::vector<long> histogram(4);
int progress = 0;
std::mutex totals_mutex;

namespace {

void count_visit() { ++visits; }
CASE(counters, "-", nullptr) {
  count_visit();
  ++atomic_visits;
  ++histogram[static_cast<std::size_t>(round)];
  progress = round;
  const std::lock_guard lock{totals_mutex};
  totals.sum += round * 0.5;
  ++totals.rounds;
  return totals.limit;
}

CASE(counters_and_logs, "-", nullptr) {
  totals.rounds++;
  totals.sum += round;
  std::cout << std::fixed << round * 0.1 << std::endl;
  visits += round;
  totals.sum += 0.25;
  std::printf("%d\n", round);
  return 0;
}

CASE(constant_statics, "-", nullptr) {
  static const std::vector<std::string> names{"a", "bb", "a name that is on the heap"};
  long letters = 0;
  for (const std::string& name : names) letters += static_cast<long>(name.size());
  return letters;
}

std::once_flag primes_flag;
std::vector<long> primes;
CASE(called_once, "-", nullptr) {
  std::call_once(primes_flag, [] { primes = {2, 3, 5}; });
  return primes[static_cast<std::size_t>(round)];
}

CASE(constant_thread_local, "-", nullptr) {
  thread_local const long count = static_cast<long>(all_cases().size());
  return count;
}

std::map<std::string, long> prices;
CASE(set_up_by_main, "-", [] { prices["tea"] = 4; }) { return prices["tea"]; }

long host_ticks = 0;
CASE(changed_by_main, "-", [] { ++host_ticks; }) {
  if (never) host_ticks = 0;
  return host_ticks < 0 ? 1 : 2;
}

int depth = 0;
[[gnu::noinline]] long descend(int more) {
  ++depth;
  const long deepest = more == 0 ? depth : descend(more - 1);
  --depth;
  return deepest;
}
CASE(put_back, "-", nullptr) { return descend(round); }

std::map<int, long> outside_squares;
CASE(only_outside, "-", nullptr) {
  return perdure::outside(
      [&] { return outside_squares.try_emplace(round, round * round).first->second; });
}

long hook_calls = 0;
long (*hook)() = nullptr;
CASE(callback_only_outside, "-", [] { hook = never ? nullptr : +[] { return ++hook_calls; }; }) {
  return perdure::outside([] { return hook() > 0; }) ? 1 : 0;
}

long squares[8];
const bool squares_are_declared = perdure::process_variable(squares);
CASE(declared_global, "-", nullptr) {
  if (squares[round] == 0) squares[round] = round * round + 1;
  return squares_are_declared ? squares[round] : 0;
}

CASE(declared_statics, "-", nullptr) {
  static long last = -1;
  thread_local long last_of_thread = -1;
  static auto& on_heap = *new std::vector<long>(4);
  perdure::process_variable(last);
  perdure::process_variable(last_of_thread);
  perdure::process_variable(on_heap);
  if (last < round) last = round;
  if (last_of_thread < round) last_of_thread = round;
  if (on_heap[1] <= round) on_heap[1] = round + 1;
  return last + last_of_thread + on_heap[1];
}

CASE(declared_by_name, "-",
     [] { perdure::process_variable_named("declared_by_name(int)::last"); }) {
  static long last = -1;
  if (last < round) last = round;
  return last;
}

long initializer_runs = 0;
CASE(declared_side_effect, "-", [] { perdure::process_variable(initializer_runs); }) {
  const long before = initializer_runs;
  if (round == 0) {
    static const long process = (++initializer_runs, ::getpid());
    if (process < 0) return 0;
  }
  return before < 0 ? 1 : 2;
}

long run_rounds(Yield& yield, long (*round)(int)) {
  long hash = 0;
  for (int i = 0; i < 3; ++i) {
    hash = hash * 101 + round(i);
    yield();
  }
  return hash;
}

/// Leaves as a preempted process does, without unwinding the coroutine.
[[noreturn]] void leave(int status) {
  std::cout.flush();
  std::fflush(stdout);
  ::_exit(status);
}

[[noreturn]] void run(const Case& chosen, const char* file) {
  const auto host = [&] {
    if (chosen.host != nullptr) chosen.host();
  };
  host();
  const bool resumes = file != nullptr && ::access(file, F_OK) == 0;
  Work work = resumes ? Work::resume(perdure::Snapshot::load(file))
                      : Work{{.name = chosen.name}, run_rounds, chosen.round};
  host();
  while (work.next()) {
    host();
    if (file == nullptr) continue;
    work.save_snapshot(file);
    leave(10);
  }
  std::cout << work.result() << '\n';
  leave(0);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    for (const Case& entry : all_cases()) {
      if (argc == 2) std::cout << entry.name << ' ' << entry.refused_for << '\n';
      if (argc > 2 && entry.name == std::string{argv[2]}) run(entry, argv[3]);
    }
  } catch (const perdure::Error& error) {
    std::cerr << error.what() << '\n';
    return 11;
  }
}
