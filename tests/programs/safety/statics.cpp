// Roundabout ways to reach a lazily initialized static after a yield, and near misses of each.

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <system_error>

#include "safety/harness.hpp"

namespace cases {

/// An initializer that reads this depends on its process, and so is not carried.
int setting = 2;

thread_local std::vector<int> thread_table(4, input());

namespace {

void past_the_end(Yield& yield) {
  static const std::array<int, 2> table{setting, setting + 1};
  for (const int* next = table.data() + table.size(); next != table.data();) {
    yield(1);
    yield(*--next);
  }
}

[[gnu::noinline]] const int* end_of_table() {
  static const std::array<int, 3> table{setting, setting, setting};
  return table.data() + table.size();
}

void only_the_end(Yield& yield) {
  const int* end = end_of_table();
  keep(&end);
  yield(1);
  yield(end[-1]);
}

void in_algorithm(Yield& yield) {
  static const int sign = 1 - setting;
  std::array<int, 3> numbers{1, input(), 3};
  yield(1);
  std::ranges::make_heap(numbers, [](int a, int b) { return sign * a < sign * b; });
  yield(mix(mix(0, numbers[0]), numbers[1]));
}

void in_recursion(Yield& yield) {
  static const int step = setting;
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
  static const int number = setting;
  return [] { return number; };
}

void in_function_object(Yield& yield) {
  const auto function = make_function();
  yield(1);
  yield(function());
}

void in_later_function_object(Yield& yield) {
  static const int number = setting;
  yield(1);
  std::function<int()> function = [] { return number; };
  keep(&function);
  yield(function());
}

using Getter = int (*)();

[[gnu::noinline]] Getter make_getter() {
  static const int number = setting;
  const Getter getter = [] { return number; };
  return input() == 0 ? input : getter;
}

void in_function_pointer(Yield& yield) {
  const Getter getter = make_getter();
  yield(1);
  yield(getter());
}

[[gnu::noinline]] std::unique_ptr<Reader> make_local_reader() {
  static const int number = setting;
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

template <int id>
std::vector<int> global_table;

template <int id>
void fill_table() {
  global_table<id>.assign(4, input());
}

template <int id, int depth>
[[gnu::noinline]] std::uint64_t read_below() {
  if constexpr (depth == 0) {
    return global_table<id>.size();
  } else {
    return mix(read_below<id, depth - 1>(), depth);
  }
}

void once_far_below(Yield& yield) {
  static std::once_flag once;
  std::call_once(once, fill_table<1>);
  yield(1);
  yield(read_below<1, 8>());
}

void side_effect(Yield& yield) {
  [[maybe_unused]] static const bool is_filled = (fill_table<2>(), true);
  yield(1);
  yield(read_below<2, 1>());
}

struct TableReader : Reader {
  [[nodiscard]] std::uint64_t read(std::uint64_t hash) const override {
    return hash + global_table<3>.size();
  }
};

void once_in_virtual_function(Yield& yield) {
  static std::once_flag once;
  std::call_once(once, [] { fill_table<3>(); });
  const std::unique_ptr<Reader> reader = std::make_unique<TableReader>();
  auto* const hidden = static_cast<Reader*>(keep(reader.get()));
  yield(1);
  yield(hidden->read(0));
}

void changed_since(Yield& yield) {
  static int count = input();
  for (int round = 0; round <= input(); ++round) yield(count *= 3);
}

void with_library_call(Yield& yield) {
  static const int number = (std::getenv("PATH") != nullptr) + input();
  yield(1);
  yield(number);
}

void once_in_each_round(Yield& yield) {
  static std::once_flag once;
  for (int round = 0; round <= input(); ++round) {
    std::call_once(once, fill_table<4>);
    yield(read_below<4, 8>());
  }
}

// The outer initializer runs through perdure's own list of initializers, and so does the last call.
void nested_once(Yield& yield) {
  static pthread_once_t outer = PTHREAD_ONCE_INIT;
  static pthread_once_t inner = PTHREAD_ONCE_INIT;
  static pthread_once_t later = PTHREAD_ONCE_INIT;
  ::pthread_once(&outer, [] { ::pthread_once(&inner, [] {}); });
  yield(1);
  yield(::pthread_once(&later, [] {}));
}

void plain_table(Yield& yield) {
  static const auto sines = [] {
    std::array<double, 1'000> values{};
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(input() * double(i));
    return values;
  }();
  for (const double* next = &sines[997]; next != sines.data() + sines.size(); ++next) {
    yield(static_cast<std::uint64_t>(1e6 * (1 + *next)));
  }
}

std::array<int, 8> squares;

void plain_once(Yield& yield) {
  static std::once_flag once;
  std::call_once(once, [] {
    for (int i = 0; i < 8; ++i) squares[i] = i * i * input();
  });
  for (int round = 1; round <= input() + 1; ++round) yield(squares[round]);
}

[[gnu::noinline]] int distance_from_first(int number) {
  static const int first = number;
  return number - first;
}

void first_argument(Yield& yield) {
  for (int round = 1; round <= input() + 1; ++round) yield(distance_from_first(round));
}

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "cases"; }
  [[nodiscard]] std::string message(int /*code*/) const override { return {}; }
};

// Its guard only registers the destructor.
[[gnu::noinline]] const std::error_category& category() {
  static const Category instance;
  return instance;
}

void error_code(Yield& yield) {
  std::error_code code{input(), category()};
  keep(&code);
  yield(1);
  yield(mix(0, code.category().name()));
}

[[gnu::noinline]] const std::vector<int>& hosts_table() {
  static const std::vector<int> table(4, input());
  return table;
}

void of_the_host(Yield& yield) {
  const auto& table = hosts_table();
  yield(1);
  yield(table.size());
}

int guarded_number() {
  static const int number = setting;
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
  if (std::getenv("HOST_INITIALIZES") != nullptr) hosts_table();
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
          {"hazard-once-far-below", once_far_below},
          {"hazard-side-effect", side_effect},
          {"hazard-once-virtual", once_in_virtual_function},
          {"hazard-changed", changed_since},
          {"hazard-library-call", with_library_call},
          {"hazard-hosts", of_the_host},
          {"safe-once-in-each-round", once_in_each_round},
          {"safe-nested-once", nested_once},
          {"safe-error-code", error_code},
          {"carried-table", plain_table},
          {"carried-once", plain_once},
          {"carried-argument", first_argument},
          {"reference-per-thread", per_thread_reference},
          {"safe-algorithm", guard_in_algorithm},
          {"safe-function-object", guard_in_function_object},
          {"safe-finished-functions", finished_functions},
          {"safe-per-thread-loop", per_thread_loop}};
}

}  // namespace cases
