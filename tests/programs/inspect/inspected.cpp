// usage: inspected SCENE FILE [SIZE]    saves a coroutine for `perdure inspect` to look at
//
// The tests find the lines that they expect in backtraces by their comments.

#include <perdure/coroutine.hpp>
#include <perdure/external.hpp>

#include <any>
#include <atomic>
#include <complex>
#include <deque>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

namespace shop {

using Yield = perdure::Yield<int>;
using Run = perdure::Coroutine<int>;

/// Makes the optimizer keep its arguments in memory.
template <class... Objects>
[[gnu::noinline]] void keep(Objects&... objects) {
  for (const void* object : {static_cast<const void*>(&objects)...}) {
    asm volatile("" : : "r"(object) : "memory");
  }
}

enum class Color { red, green, blue, black };
enum Access { readable = 1, writable = 2, shared = 4 };

struct Row {
  std::string name;
  int count;
};

struct Packed {
  unsigned low : 3;
  int signed_bits : 5;
  bool flag : 1;
};

struct Shape {
  virtual ~Shape() = default;
  int id = 7;
};

struct Circle : Shape {
  double radius = 1.5;
};

struct Node {
  int value = 0;
  Node* next = nullptr;
};

struct Connection {
  std::string address;
};

// NOLINTNEXTLINE(modernize-use-using): as C declares it.
typedef struct {
  int x;
} Point;

union Link {
  int* number;
  Row* row;
};

int twice(int number) { return 2 * number; }

[[gnu::noinline]] void scalars(Yield& yield) {
  bool flag = true;
  char letter = '\n';
  std::uint8_t small = 200;
  long negative = -9'000'000'000;
  __int128 huge = __int128{1} << 100;
  float ratio = 0.1F;
  long double precise = 2.5L;
  std::complex<double> wave{1, -2};
  Color color = Color::green;
  auto access = static_cast<Access>(readable | shared);
  Packed packed{5, -3, true};
  std::atomic<int> counter{9};
  char buffer[8] = "abc";
  int grid[2][2] = {{1, 2}, {3, 4}};
  keep(flag, letter, small, negative, huge, ratio, precise, wave, color, access, packed, counter,
       buffer, grid);
  yield(0);  // in scalars
  keep(flag, letter, small, negative, huge, ratio, precise, wave, color, access, packed, counter,
       buffer, grid);
}

[[gnu::noinline]] void declarators(Yield& yield) {
  const std::shared_ptr<int[]> made = std::make_shared<int[]>(3, 7);
  const std::shared_ptr<int[]> adopted{new int[2]{8, 9}};
  const auto number = std::make_unique<int>(4);
  Link link{number.get()};
  Point point{6};
  int pair[2] = {1, 2};
  int(*to_pair)[2] = &pair;
  int (*table[1])(int) = {twice};
  int* const fixed = nullptr;
  int* const* to_fixed = &fixed;
  int (Shape::*method)(char) = nullptr;
  keep(made, adopted, link, point, to_pair, table, to_fixed, method);
  scalars(yield);
  keep(made, adopted, link, point, to_pair, table, to_fixed, method);
}

[[gnu::noinline]] void holders(Yield& yield) {
  std::unique_ptr<Shape> shape = std::make_unique<Circle>();
  std::unique_ptr<int> nobody;
  auto owned = std::make_unique<int[]>(3);
  auto first = std::make_shared<Row>(Row{"shared", 2});
  auto second = first;
  std::weak_ptr<int> expired = std::make_shared<int>(1);
  std::optional<int> some = 5;
  std::optional<int> none;
  std::variant<int, std::string> choice = "text";
  std::any anything = 2.5;
  std::function<int()> callback = [base = 40] { return base + 2; };
  int (*plain)(int) = twice;
  std::tuple<int, char> both{1, 'x'};
  Node ring{1};
  Node other{2, &ring};
  ring.next = &other;
  keep(shape, nobody, owned, first, second, expired, some, none, choice, anything, callback, plain,
       both, ring, other);
  declarators(yield);
  keep(shape, nobody, owned, first, second, expired, some, none, choice, anything, callback, plain,
       both, ring, other);
}

[[gnu::noinline]] void containers(Yield& yield) {
  std::string hostile = "a\x1b[31m\"\n\xff\xc3\xa9";
  std::string long_text(1000, 'x');
  std::wstring wide = L"w\u00e9";
  const char* literal = "fixed";
  std::filesystem::path file = "a/b";
  std::ostringstream stream;
  stream << "so far " << 12;
  std::vector<int> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<Row> rows{{"apple", 3}, {"pear", 4}};
  std::vector<bool> bits{true, false, true};
  std::deque<int> queue{1, 2, 3};
  std::list<int> chain{4, 5};
  std::set<int> sorted{9, 8};
  std::map<std::string, Row> index{{"a]b", {"odd", 1}}, {"word", {"found", 12}}};
  std::unordered_map<int, Color> colors{{-4, Color::blue}};
  keep(hostile, long_text, wide, literal, file, stream, numbers, rows, bits, queue, chain, sorted,
       index, colors);
  holders(yield);  // in containers
  keep(hostile, long_text, wide, literal, file, stream, numbers, rows, bits, queue, chain, sorted,
       index, colors);
}

[[gnu::noinline]] void descend(Yield& yield, int levels);

[[gnu::always_inline]] inline void step_down(Yield& yield, int levels) {
  descend(yield, levels - 1);  // in step_down
}

void descend(Yield& yield, int levels) {
  int level = levels;
  keep(level);
  if (levels == 0) {
    yield(0);
  } else {
    step_down(yield, levels);
  }
  keep(level);
}

[[gnu::noinline]] std::uintptr_t lose() { return ~reinterpret_cast<std::uintptr_t>(new char[777]); }

/// Leaves stray copies of the pointer only where no later frame reaches.
[[gnu::noinline]] std::uintptr_t lose_deep_down() {
  char padding[4096] = {};
  const std::uintptr_t disguised = lose();
  keep(padding);
  return disguised;
}

/// Allocates 1,000 bytes in its first generation and 3,000 in its second, and loses 777.
void allocate(Yield& yield) {
  std::vector<short> early(500);
  keep(early);
  yield(0);
  std::vector<double> late(375);
  perdure::External<Connection> connection{Connection{"db:5432\n"}};
  auto lost = lose_deep_down();
  keep(early, late, connection, lost);
  descend(yield, 0);
  keep(early, late, connection, lost);
}

/// With optimization, nothing has the inner `total` by the time of the yield.
[[gnu::noinline]] void forget(Yield& yield, const int& outer) {
  const int total = *static_cast<const volatile int*>(&outer) + 1;
  asm volatile("" : : "r"(total));
  yield(0);
}

void shadow(Yield& yield) {
  int total = 41;
  keep(total);
  forget(yield, total);
  keep(total);
}

void link_nodes(Yield& yield, int count) {
  Node* head = nullptr;
  for (int value = 0; value < count; ++value) head = new Node{value, head};
  keep(head);
  yield(0);
  while (head != nullptr) delete std::exchange(head, head->next);
}

Run started(Run run) {
  run.next();
  return run;
}

Run scene(const std::string& name, int size) {
  if (name == "values") return started(Run{{.name = "tab\there"}, containers});
  if (name == "recursion") return started(Run{descend, size});
  if (name == "shadow") return started(Run{shadow});
  if (name == "nodes") return started(Run{link_nodes, size});
  if (name == "memory") {
    const perdure::Snapshot first = started(Run{allocate}).snapshot();
    return started(Run::resume(first));
  }
  return Run{[label = std::string{"captured"}](Yield& yield, int, const std::string&) {
               yield(static_cast<int>(label.size()));
             },
             11, "given"};
}

}  // namespace shop

int main(int argc, char** argv) {
  using shop::Connection;
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  perdure::register_serializer<Connection>(
      {[](Connection& connection) { return connection.address; },
       [](std::string_view saved) {
         return std::make_unique<Connection>(Connection{std::string{saved}});
       }});
  const int size = arguments.size() > 2 ? std::stoi(arguments[2]) : 0;
  shop::scene(arguments.at(0), size).save_snapshot(arguments.at(1));
}
