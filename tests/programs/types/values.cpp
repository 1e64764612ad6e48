#include <perdure/external.hpp>

#include <any>
#include <array>
#include <complex>
#include <cstring>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <memory_resource>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "types/scenes.hpp"

namespace shop::billing {

enum class Status : std::int16_t { refunded = -2, paid = 7 };

struct Order {
  std::string customer;
  Status status;
};

struct Flags {
  int small : 3;
  unsigned wide : 11;
  bool last : 1;
};

struct Link {
  int value;
  Link* next;
};

int twice(int value) { return 2 * value; }

}  // namespace shop::billing

namespace scenes {
namespace {

using namespace shop::billing;

const char* const long_text = "a text too long to lie in the string itself";

struct Named {
  virtual ~Named() = default;
  std::string name = "unnamed";
};
struct Circle : Shape, Named {
  double radius = 1.5;
};
struct Left : virtual Shape {
  int left = 1;
};
struct Right : virtual Shape {
  int right = 2;
};
struct Diamond : Left, Right {
  std::vector<int> marks{3, 4};
};
struct alignas(32) Wide {
  int value;
};
// An optimizer merges the code of these two's control blocks.
struct Metres {
  long metres;
};
struct Seconds {
  long seconds;
};

void scalars(Yield& yield) {
  bool truth = true;
  char letter = 'p';
  std::int16_t narrow = -300;
  std::uint64_t wide = 18'000'000'000'000'000'000U;
  float single = 0.5F;
  volatile long double extended = 2.25L;
  std::complex<double> complex{1, -2};
  Status status = Status::refunded;
  Flags flags{-3, 1500, true};
  int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  std::array<short, 2> pair{8, 9};
  std::tuple<int, std::string, char> tuple{1, "two", '3'};
  const char* volatile literal = "in the executable";
  std::string_view view = "also constant";
  void* untyped = &truth;
  int (*volatile function)(int) = twice;
  keep(truth, letter, narrow, wide, single, extended, complex, status, flags, grid, pair, tuple,
       literal, view, untyped, function);
  yield(0);
  keep(truth, letter, narrow, wide, single, extended, complex, status, flags, grid, pair, tuple,
       literal, view, untyped, function);
}

void containers(Yield& yield) {
  std::vector<Order> orders{{"ann", Status::paid}, {long_text, Status::refunded}};
  orders.reserve(5);
  std::span<Order> tail{orders.begin() + 1, orders.end()};
  std::vector<bool> bits{true, false, true};
  std::deque<long> queue;
  for (long i = 0; i < 200; ++i) queue.push_back(i);
  queue.erase(queue.begin(), queue.begin() + 60);
  std::list<Wide> list{{1}, {2}};
  std::forward_list<Wide> chain{{3}, {4}};
  std::set<int> set{5, 3, 9, 1};
  std::multimap<int, std::string> multimap{{2, "b"}, {1, long_text}, {2, "c"}};
  std::unordered_map<std::string, int> by_name{{"one", 1}};
  std::unordered_set<int> ids{7};
  std::map<int, int, std::function<bool(int, int)>> falling{{{1, 10}, {2, 20}}, std::greater<>{}};
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::vector<std::pmr::string> pooled{{"in an arena, and also a long text"}, &arena};
  std::ostringstream out;
  out << "written " << 42;
  keep(orders, tail, bits, queue, list, chain, set, multimap, by_name, ids, falling, pooled, out);
  yield(0);
  keep(orders, tail, bits, queue, list, chain, set, multimap, by_name, ids, falling, pooled, out);
  yield(static_cast<int>(queue.size() + orders[1].customer.size()));
}

void holders(Yield& yield) {
  std::optional<std::optional<int>> nested{std::in_place};
  std::optional<std::string> present{long_text};
  std::variant<int, std::string, Order> variant{Order{"bob", Status::paid}};
  std::any small = 5;
  std::any large = std::vector<short>{6, 7};
  auto lambda = [count = 3, label = std::string{"captured"}] { return count + label.size(); };
  std::function<std::size_t()> allocated = lambda;
  std::function<int()> in_place = [base = 11] { return base; };
  auto numbers = std::make_unique<int[]>(3);
  auto texts = std::make_unique<std::string[]>(2);
  texts[1] = long_text;
  auto metres = std::make_shared<Metres>(Metres{100});
  auto seconds = std::make_shared<Seconds>(Seconds{9});
  std::weak_ptr<Order> expired = std::make_shared<Order>();
  auto hidden = make_hidden();
  perdure::register_serializer<int>(
      {[](int&) { return ""; }, [](std::string_view) { return std::make_unique<int>(); }});
  perdure::External<int> external;
  keep(nested, present, variant, small, large, lambda, allocated, in_place, numbers, texts, metres,
       seconds, expired, hidden, external);
  yield(0);
  keep(nested, present, variant, small, large, lambda, allocated, in_place, numbers, texts, metres,
       seconds, expired, hidden, external);
}

void classes(Yield& yield) {
  std::unique_ptr<Named> second_base = std::make_unique<Circle>();
  std::shared_ptr<Shape> virtual_base = std::make_shared<Diamond>();
  virtual_base->id = 77;
  auto from_elsewhere = make_hidden_shape();
  auto* volatile ring = new Link{1, nullptr};
  ring->next = new Link{2, ring};
  keep(second_base, virtual_base, from_elsewhere, ring);
  yield(0);
  keep(second_base, virtual_base, from_elsewhere, ring);
  delete ring->next;
  delete ring;
}

[[gnu::always_inline]] inline void inlined_callee(Yield& yield, int depth) {
  int doubled = 2 * depth;
  keep(doubled);
  yield(0);
  keep(doubled);
}

[[gnu::noinline]] long descend(Yield& yield, int depth, long scale) {
  int here = depth;
  keep(here);
  long below = 0;
  if (depth == 0) {
    inlined_callee(yield, 21);
  } else {
    below = descend(yield, depth - 1, scale + 1);
  }
  int later = here;
  keep(here, later);
  return below * scale + later;
}

void frames(Yield& yield) {
  long scale = 1000;
  keep(scale);
  yield(static_cast<int>(descend(yield, 3, scale) % 1000));
}

void long_list(Yield& yield) {
  Link* volatile head = nullptr;
  for (int i = 0; i < 300'000; ++i) head = new Link{i, head};
  keep(head);
  yield(0);
  keep(head);
  for (Link* link = head; link != nullptr;) delete std::exchange(link, link->next);
}

/// Containers whose words are those of another container, or lead in circles.
void garbage(Yield& yield) {
  struct Garbage {
    std::forward_list<Link> chain;
    std::list<std::string> list;
    std::map<int, std::string> map;
    std::unordered_set<std::string> set;
    std::deque<std::string> queue;
    std::vector<std::string> vector;
    std::shared_ptr<Shape> shape;
    std::function<void()> function;
  };
  constexpr std::size_t words = sizeof(Garbage) / sizeof(void*);
  std::vector<std::unique_ptr<void*[]>> storage(200);
  std::vector<Garbage*> objects;
  for (auto& object : storage) object = std::make_unique<void*[]>(words);
  std::uint64_t random = 1;
  for (const auto& object : storage) {
    for (std::size_t word = 0; word < words; ++word) {
      random = random * 6364136223846793005U + 1442695040888963407U;
      void** other = storage[(random >> 33) % storage.size()].get();
      void* const choices[] = {nullptr, other, object.get(), other + (random >> 50) % words};
      object[word] = choices[random >> 62];
    }
    void* bytes = ::operator new(sizeof(Garbage));
    objects.push_back(static_cast<Garbage*>(std::memcpy(bytes, object.get(), sizeof(Garbage))));
  }
  keep(storage, objects);
  yield(0);
  for (void* object : objects) ::operator delete(object);
}

}  // namespace

Scenes value_scenes() {
  return {{"scalars", scalars}, {"containers", containers}, {"holders", holders},
          {"classes", classes}, {"frames", frames},         {"long_list", long_list},
          {"garbage", garbage}};
}

}  // namespace scenes
