// Roundabout ways to reach a lazily initialized static after a yield, and near misses of each.

#include <algorithm>
#include <array>

#include "safety/harness.hpp"

namespace cases {

thread_local std::vector<int> thread_table(4, input());

namespace {

void past_the_end(Yield& yield) {
  static const std::array<int, 2> table{input(), input() + 1};
  for (const int* next = table.data() + table.size(); next != table.data();) {
    yield(1);
    yield(*--next);
  }
}

[[gnu::noinline]] const int* end_of_table() {
  static const std::array<int, 3> table{input(), input(), input()};
  return table.data() + table.size();
}

void only_the_end(Yield& yield) {
  const int* end = end_of_table();
  keep(&end);
  yield(1);
  yield(end[-1]);
}

void in_algorithm(Yield& yield) {
  static const int sign = 1 - input();
  std::array<int, 3> numbers{1, input(), 3};
  yield(1);
  std::ranges::make_heap(numbers, [](int a, int b) { return sign * a < sign * b; });
  yield(mix(mix(0, numbers[0]), numbers[1]));
}

void in_recursion(Yield& yield) {
  static const int step = input();
  struct Walk {
    // NOLINTBEGIN(misc-no-recursion)
    [[gnu::noinline]] static int even(int n) { return n == 0 ? step : odd(n - 1) * 3; }
    [[gnu::noinline]] static int odd(int n) { return n == 0 ? 1 : even(n - 1) * 5; }
    // NOLINTEND(misc-no-recursion)
  };
  yield(1);
  yield(Walk::odd(input() + 1));
}

[[gnu::noinline]] std::function<int()> make_function() {
  static const int number = input();
  return [] { return number; };
}

void in_function_object(Yield& yield) {
  const auto function = make_function();
  yield(1);
  yield(function());
}

void in_later_function_object(Yield& yield) {
  static const int number = input();
  yield(1);
  std::function<int()> function = [] { return number; };
  keep(&function);
  yield(function());
}

using Getter = int (*)();

[[gnu::noinline]] Getter make_getter() {
  static const int number = input();
  const Getter getter = [] { return number; };
  return input() == 0 ? input : getter;
}

void in_function_pointer(Yield& yield) {
  const Getter getter = make_getter();
  yield(1);
  yield(getter());
}

[[gnu::noinline]] std::unique_ptr<Reader> make_local_reader() {
  static const int number = input();
  struct Local : Reader {
    [[nodiscard]] std::uint64_t read(std::uint64_t hash) const override { return hash + number; }
  };
  return input() == 0 ? make_reader("") : std::make_unique<Local>();
}

void in_virtual_function(Yield& yield) {
  const auto reader = make_local_reader();
  yield(1);
  yield(reader->read(0));
}

void per_thread(Yield& yield) {
  thread_local const int number = input();
  yield(1);
  yield(number);
}

void per_thread_object(Yield& yield) {
  thread_local const std::vector<int> table(4, input());
  yield(1);
  yield(table.size());
}

void per_thread_reference(Yield& yield) {
  const auto& table = thread_table;
  yield(1);
  yield(table.size());
}

int guarded_number() {
  static const int number = input();
  return number;
}

void guard_in_algorithm(Yield& yield) {
  const std::array<int, 3> numbers{1, input(), 3};
  for (int round = 0; round < input(); ++round) {
    yield(std::ranges::count_if(numbers, [](int n) { return n == guarded_number(); }));
  }
}

void guard_in_function_object(Yield& yield) {
  std::function<int()> function = [] { return guarded_number(); };
  keep(&function);
  for (int round = 0; round < input(); ++round) yield(function());
}

void finished_functions(Yield& yield) {
  const int number = make_function()() + make_getter()();
  const std::uint64_t hash = make_local_reader()->read(number);
  yield(hash);
  yield(hash);
}

void per_thread_loop(Yield& yield) {
  for (int round = 0; round < input(); ++round) {
    thread_local const int number = input();
    yield(number);
    yield(thread_table.size());
  }
}

}  // namespace

std::vector<Case> all() {
  return {{"hazard-past-the-end", past_the_end},
          {"hazard-only-the-end", only_the_end},
          {"hazard-algorithm", in_algorithm},
          {"hazard-recursion", in_recursion},
          {"hazard-function-object", in_function_object},
          {"hazard-later-function-object", in_later_function_object},
          {"hazard-function-pointer", in_function_pointer},
          {"hazard-virtual", in_virtual_function},
          {"hazard-per-thread", per_thread},
          {"hazard-per-thread-object", per_thread_object},
          {"reference-per-thread", per_thread_reference},
          {"safe-algorithm", guard_in_algorithm},
          {"safe-function-object", guard_in_function_object},
          {"safe-finished-functions", finished_functions},
          {"safe-per-thread-loop", per_thread_loop}};
}

}  // namespace cases
