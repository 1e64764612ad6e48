// Workloads whose state is in containers and in objects that point to each other.

#include <algorithm>
#include <any>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <iomanip>
#include <list>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <unordered_map>
#include <variant>
#include <vector>

#include "resume/workload.hpp"

namespace {

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual int area() const = 0;
};
struct Named {
  virtual ~Named() = default;
  [[nodiscard]] virtual std::string name() const { return label; }
  std::string label = long_text(0);
};
struct Square final : Shape {
  explicit Square(int length) : side(length) {}
  [[nodiscard]] int area() const override { return side * side; }
  int side;
};
struct Tile final : virtual Named, Shape {
  [[nodiscard]] int area() const override { return 7; }
};

struct Ring {
  std::string text;
  std::shared_ptr<Ring> next;
  std::weak_ptr<Ring> previous;
};

struct Link {
  Link* next;
  long value;
};

template <std::size_t alignment>
struct alignas(alignment) Aligned {
  int value = 0;

  [[nodiscard]] std::string describe() const {
    const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
    return show(value, address % alignment);
  }
};

}  // namespace

WORKLOAD(containers) {
  std::vector<std::string> texts;
  std::map<std::string, std::vector<int>> groups;
  std::unordered_map<int, std::string> names;
  std::deque<int> queue;
  std::list<std::string> recent;
  std::set<int> seen;
  std::vector<bool> odd;
  for (int round = 0; round < 4; ++round) {
    for (int i = round * 300; i < (round + 1) * 300; ++i) {
      texts.push_back(long_text(i));
      groups[long_text(i % 17)].push_back(i);
      names[i * 7] = long_text(i);
      names.erase(i * 3);
      queue.push_front(i);
      recent.push_back(texts.back());
      if (recent.size() > 5) recent.pop_front();
      seen.insert(i * i % 1009);
      odd.push_back(i % 3 == 0);
    }
    const auto middle = std::next(groups.begin(), 8);
    const int sent = yield(show(texts.size(), names.size(), seen.size(), recent.front()));
    std::size_t digest = 0;
    for (const auto& [key, name] : names)
      digest = digest * 31 + std::hash<std::string>{}(name) + key;
    yield(show(sent, digest, middle->first, middle->second.back(), texts[texts.size() / 2],
               std::accumulate(queue.begin(), queue.end(), 0),
               std::count(odd.begin(), odd.end(), true)));
  }
}

WORKLOAD(table_keyed_by_pointers) {
  static const int in_the_executable = 0;
  const int on_the_stack = 0;
  const auto on_the_heap = std::make_unique<int>();
  const std::unordered_map<const int*, std::string> places{
      {&in_the_executable, "executable"}, {&on_the_stack, "stack"}, {on_the_heap.get(), "heap"}};
  yield("filled");
  yield(
      show(places.at(&in_the_executable), places.at(&on_the_stack), places.at(on_the_heap.get())));
}

WORKLOAD(cycles_of_smart_pointers) {
  const auto first = std::make_shared<Ring>(Ring{long_text(0), {}, {}});
  auto last = first;
  for (int i = 1; i < 4; ++i) {
    last = last->next = std::make_shared<Ring>(Ring{long_text(i), first, last});
    yield(show(first.use_count(), last->next->text, last->previous.lock()->text));
  }
  const std::weak_ptr<Ring> second = first->next;
  last.reset();
  yield(show(second.expired()));
  first->next.reset();
  yield(show(second.expired(), first.use_count()));
}

WORKLOAD(virtual_calls) {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (int side = 1; side < 4; ++side) {
    shapes.push_back(std::make_unique<Square>(side + yield("adding")));
    shapes.push_back(std::make_unique<Tile>());
  }
  for (const auto& shape : shapes) {
    const auto* named = dynamic_cast<const Named*>(shape.get());
    yield(show(shape->area(), named != nullptr ? named->name() : "unnamed"));
  }
}

WORKLOAD(closures_and_erased_types) {
  int calls = 0;
  std::vector<std::function<std::string(int)>> functions;
  functions.emplace_back(long_text);
  functions.emplace_back([&calls, kept = long_text(1)](int n) { return show(kept, calls += n); });
  functions.emplace_back([&yield](int n) { return show(yield("from a closure") + n); });
  const std::any any = std::vector<std::string>{long_text(2)};
  std::variant<int, std::string> variant = long_text(3);
  std::optional<std::string> optional;
  for (const auto& function : functions) optional = function(yield(optional.value_or("empty")));
  yield(show(*optional, calls, std::any_cast<std::vector<std::string>>(any)[0],
             std::get<1>(variant)));
}

WORKLOAD(string_streams) {
  std::istringstream in{"12 3.5 a-word-that-is-rather-long 0x1f"};
  std::ostringstream out;
  out << std::setprecision(3) << std::fixed;
  int whole = 0;
  double fraction = 0;
  std::string word;
  in >> whole;
  yield("read one");
  in >> fraction;
  out << whole * fraction << std::hex;
  yield(out.str());
  in >> word >> std::hex >> whole;
  out << ' ' << word << ' ' << whole + 1;
  yield(out.str());
}

WORKLOAD(over_aligned_types) {
  Aligned<256> local{1};
  const auto line = std::make_unique<Aligned<64>>(Aligned<64>{2});
  const auto page = std::make_unique<Aligned<4096>>();
  const auto huge = std::make_unique<Aligned<65536>>();
  std::vector<Aligned<128>> many(3);
  for (int i = 0; i < 3; ++i) {
    page->value += huge->value += local.value += yield("counting");
    many.push_back({i});
  }
  yield(show(local.describe(), line->describe(), page->describe(), huge->describe(),
             many.back().describe()));
}

WORKLOAD(very_long_list) {
  Link* head = nullptr;
  for (long i = 0; i < 500'000; ++i) head = new Link{head, i};
  yield("built");
  long sum = 0;
  while (head != nullptr) sum += std::unique_ptr<Link> {
      std::exchange(head, head->next)
      } -> value;
  yield(show(sum));
}

WORKLOAD(large_blocks) {
  std::vector<std::uint32_t> numbers;
  for (int round = 0; round < 3; ++round) {
    const std::size_t before = numbers.size();
    numbers.resize(before * 4 + 100'000);
    std::iota(numbers.begin() + static_cast<std::ptrdiff_t>(before), numbers.end(), round);
    yield(show(std::accumulate(numbers.begin(), numbers.end(), std::uint64_t{0})));
  }
}

WORKLOAD(disguised_pointers) {
  struct Disguises {
    char* interior;
    char* past_the_end;
    std::uintptr_t tagged;
    std::array<char, 11> unaligned;
  };
  // Each block's plain address exists only in a frame that is dead by the time of the yield.
  const auto make = [](Disguises & out) __attribute__((noinline)) {
    const auto text = [](char fill) {
      return static_cast<char*>(std::memset(new char[64], fill, 64));
    };
    out.interior = text('a') + 33;
    out.past_the_end = text('b') + 64;
    out.tagged = reinterpret_cast<std::uintptr_t>(text('c')) | std::uintptr_t{0xbeef} << 48 | 3;
    const char* plain = text('d');
    std::memcpy(&out.unaligned[3], &plain, sizeof plain);
  };
  const auto wipe = []() __attribute__((noinline)) {
    std::array<volatile char, 2048> dead_frames;
    for (volatile char& byte : dead_frames) byte = 0;
  };
  Disguises hidden{};
  make(hidden);
  wipe();
  yield("hidden");
  char* unaligned = nullptr;
  std::memcpy(&unaligned, &hidden.unaligned[3], sizeof unaligned);
  std::string texts;
  for (char* text :
       {hidden.interior - 33, hidden.past_the_end - 64,
        reinterpret_cast<char*>(hidden.tagged << 16 >> 16 & ~std::uintptr_t{3}), unaligned}) {
    texts.append(text, 64);
    delete[] text;
  }
  yield(texts);
}
