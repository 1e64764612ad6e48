// usage: task-arguments STORE record|same|other|finish
// Has a task for each kind of value that a step can be given.
//   record  runs each to its wait, and is then killed
//   same    lists those that diverge when their values are equal, but were made in another way
//   other   lists those that diverge when their values differ
//   finish  recovers each as `same` would, and lists those that succeed

#include <google/protobuf/any.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/timestamp.pb.h>
#include <boost/optional.hpp>
#include <perdure/runtime.hpp>

#include <bitset>
#include <csignal>
#include <deque>
#include <iostream>
#include <list>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace shop {

enum class Colour : std::uint8_t { red, green, blue };

struct Line {
  std::string sku;
  std::vector<int> sizes;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Line, sku, sizes)
};

struct Tagged {
  std::unordered_set<int> tags;
  std::map<std::string, int> prices;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Tagged, tags, prices)
};

/// It has no JSON form, and has padding.
struct Plain {
  char flag;
  std::int64_t cents;
  char name[12];
  unsigned small : 3;
};

struct Shape {
  virtual ~Shape() = default;
};

struct Circle : Shape {
  explicit Circle(int given) : radius(given) {}
  int radius;
};

/// Its capacity is no part of its value.
class Buffer {
 public:
  explicit Buffer(std::size_t capacity) : data_(new int[capacity]), capacity_(capacity) {}
  Buffer(const Buffer& other) : Buffer(other.capacity_) {}
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { delete[] data_; }

 private:
  int* data_;
  std::size_t capacity_;
};

struct Stack {
  int items[8];
  int size;
};

struct Node {
  int value;
  const Node* next;
};

struct Pay {
  int cents;
  void operator()() const {}
};

struct Money {
  int cents;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Money, cents)
};

/// Its JSON form is that of its base.
struct Payout : Money {
  std::string who;
};

struct Batch : std::vector<int> {
  std::string payee;
};

struct Transfer {
  char iban[8];
  int counterparty_id;
};

/// Its `to_json` is declared for any type, and compiles only for some.
template <class T>
struct Wrapped {
  T value;
};

template <class T>
void to_json(nlohmann::json& json, const Wrapped<T>& wrapped) {
  json = wrapped.value;
}

// The two compilers' programs stand for the builds before and after a deploy.
#ifdef __clang__
enum class Action : std::uint8_t { hold, capture, refund };
enum class Speed : std::uint8_t { normal, quick, quickest };
#else
enum class Action : std::uint8_t { capture, refund };
enum class Speed : std::uint8_t { normal, fast, fastest };
#endif

struct Payee {
  int id = 0;
#ifdef __clang__
  std::string memo{};
#endif
};

}  // namespace shop

namespace {

using namespace std::chrono_literals;
using namespace shop;
using google::protobuf::Struct;
using perdure::Context;

// The tasks read these, which is the very fault that is to be found.

/// The value that differs.
int given_n = 1;
/// Changes how equal values are made.
bool twist = false;
int service = 0;

template <class... Values>
void keep(const Values&... /*values*/) {}

template <class... Values>
void pass(Context& ctx, const Values&... values) {
  ctx.step("s", keep<Values...>, values...);
}

/// Equal for either `twist`, but in another order, and with other capacities.
template <class Set, class Make>
Set filled(int first, Make make) {
  Set set;
  if constexpr (requires { set.reserve(1); }) set.reserve(twist ? 1000 : 1);
  for (int i = 0; i < 20; ++i) {
    const int k = twist ? 19 - i : i;
    set.insert(make(k == 0 ? first : 100 + k));
  }
  return set;
}

auto numbers(int n) {
  return filled<std::unordered_set<int>>(n, [](int k) { return k; });
}

auto prices(int n) {
  return filled<std::unordered_map<std::string, int>>(n, [](int k) {
    return std::pair{std::to_string(k), 7};
  });
}

std::string roomy(int n) {
  std::string text = std::to_string(n);
  text.reserve(twist ? 500 : 0);
  return text;
}

Plain plain(int n) {
  Plain value;
  std::memset(&value, twist ? 0xff : 0, sizeof value);
  value.flag = 'f';
  value.cents = n;
  std::memcpy(value.name, "ab", 3);
  value.small = 5;
  return value;
}

Struct fields(int n) {
  Struct message;
  for (const auto& [name, price] : prices(n)) {
    (*message.mutable_fields())[name].set_number_value(price);
  }
  return message;
}

google::protobuf::Timestamp stamp(int n) {
  google::protobuf::Timestamp message;
  message.set_seconds(n - 1);
  return message;
}

std::vector<Payee> payees(int n, int count) {
  std::vector<Payee> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) all.push_back({n == 1 ? i : count - 1 - i});
  return all;
}

/// Captures an iterator at the key `n`.
template <class Map>
void find_in(Context& ctx, const Map& map, int n) {
  const auto at = map.find(std::to_string(n));
  const auto none = map.find("none");
  ctx.step("s", [&] { keep(at); });
  ctx.step("s", [none] { keep(none); });
}

using Case = void (*)(Context&, int n);

// clang-format off
const std::map<std::string, Case> cases{
  {"argument: integer", [](Context& ctx, int n) { twist ? pass(ctx, long{n}) : pass(ctx, n); }},
  {"argument: text", [](Context& ctx, int n) { pass(ctx, roomy(n) + "\xff", std::nan("")); }},
  {"argument: real", [](Context& ctx, int n) { pass(ctx, twist ? -0.0 : 0.0, n / 3.0); }},
  {"argument: enumerator", [](Context& ctx, int n) { pass(ctx, static_cast<Colour>(n)); }},
  {"argument: optional", [](Context& ctx, int n) { pass(ctx, n == 1 ? std::optional<int>{} : 0); }},
  {"argument: order", [](Context& ctx, int n) { pass(ctx, std::vector{n, 3 - n}); }},
  {"argument: swapped", [](Context& ctx, int n) { pass(ctx, n, 3 - n); }},
  {"argument: hash set", [](Context& ctx, int n) { pass(ctx, numbers(n)); }},
  {"argument: hash map", [](Context& ctx, int n) { pass(ctx, prices(n)); }},
  {"argument: tuple", [](Context& ctx, int n) { pass(ctx, std::tuple{1s * n, std::variant<int, bool>{2}}); }},
  {"argument: bytes", [](Context& ctx, int n) { pass(ctx, std::vector<char>(100'000, static_cast<char>(n))); }},
  {"argument: order in a struct", [](Context& ctx, int n) { pass(ctx, Line{"a", {n, 3 - n}}); }},
  {"argument: hash set in a struct", [](Context& ctx, int n) { pass(ctx, Tagged{numbers(n), {}}); }},
  {"argument: JSON", [](Context& ctx, int n) { pass(ctx, nlohmann::json{{"a", {n, 3 - n}}}); }},
  {"argument: JSON key", [](Context& ctx, int n) { pass(ctx, Tagged{{}, {{roomy(n), 1}}}); }},
  {"argument: no JSON form", [](Context& ctx, int n) { pass(ctx, std::vector{plain(n)}); }},
  {"argument: message", [](Context& ctx, int n) { pass(ctx, fields(n)); }},
  {"argument: default field", [](Context& ctx, int n) { pass(ctx, stamp(n)); }},
  {"argument: packed message", [](Context& ctx, int n) {
     google::protobuf::Any any;
     any.PackFrom(fields(n));
     pass(ctx, any);
   }},
  {"argument: one more", [](Context& ctx, int n) { twist ? pass(ctx, 9, roomy(7), n) : pass(ctx, n); }},
  {"argument: of a child", [](Context& ctx, int n) { static_cast<void>(ctx.spawn("child", fields(n), "x")); }},
  {"argument: hidden", [](Context& ctx, int n) { ctx.step({.name = "s", .hide_arguments = true}, keep<int>, n); }},
  {"argument: derived", [](Context& ctx, int n) { pass(ctx, Payout{{5}, roomy(n)}); }},
  {"argument: more than a container", [](Context& ctx, int n) { pass(ctx, Batch{{1, 2}, roomy(n)}); }},
  {"argument: template", [](Context& ctx, int n) { pass(ctx, Wrapped<Plain>{plain(n)}); }},
  {"argument: key in JSON", [](Context& ctx, int n) { pass(ctx, nlohmann::json{{roomy(n), 1}}); }},
  {"argument: beside an id", [](Context& ctx, int n) { pass(ctx, Transfer{{static_cast<char>(n)}, 1}); }},
  {"argument: Boost's optional", [](Context& ctx, int n) { pass(ctx, boost::optional<std::string>{roomy(n)}); }},
  {"argument: another's type", [](Context& ctx, int n) { twist ? pass(ctx, roomy(n), 0.5) : pass(ctx, roomy(n), 1); }},
  {"argument: renumbered", [](Context& ctx, int n) { pass(ctx, n == 1 ? Action::capture : Action{7}); }},
  {"argument: renamed", [](Context& ctx, int n) { pass(ctx, static_cast<Speed>(n)); }},
  {"argument: new member", [](Context& ctx, int n) { pass(ctx, payees(n, 6)); }},
  {"argument: of a child, by key", [](Context& ctx, int n) {
     static_cast<void>(ctx.spawn("other child", Tagged{{}, {{roomy(n), 1}}}));
   }},

  {"capture: new member", [](Context& ctx, int n) { auto v = payees(n, 5000); ctx.step("s", [&] { keep(v); }); }},
  {"capture: Boost's optional", [](Context& ctx, int n) {
     boost::optional<long> none{twist ? 5 : 6};
     none.reset();
     ctx.step("s", [&, some = boost::optional<long>{n}] { keep(none, some); });
   }},
  {"capture: two pointers", [](Context& ctx, int n) {
     const Money v[] = {{1}, {n}};
     ctx.step("s", [from = v, to = v + 1] { keep(from, to); });
   }},
  {"capture: iterator of a vector", [](Context& ctx, int n) { auto v = payees(n, 4); ctx.step("s", [at = v.begin()] { keep(at); }); }},
  {"capture: iterator of a list", [](Context& ctx, int n) { std::list v{n}; ctx.step("s", [at = v.begin()] { keep(at); }); }},
  {"capture: iterator of a hash map", [](Context& ctx, int n) { find_in(ctx, prices(n), n); }},
  {"capture: iterator of a map", [](Context& ctx, int n) { find_in(ctx, std::map<std::string, int>{{roomy(n), 1}}, n); }},
  {"capture: iterator of a message's map", [](Context& ctx, int n) { find_in(ctx, fields(n).fields(), n); }},
  {"capture: by value", [](Context& ctx, int n) { ctx.step("s", [n] { keep(n); }); }},
  {"capture: by reference", [](Context& ctx, int n) { auto v = roomy(n); ctx.step("s", [&] { keep(v); }); }},
  {"capture: edited", [](Context& ctx, int n) {
     const std::string other = roomy(twist ? 1 : 2);
     if (twist) {
       ctx.step("s", [&n, other = other.size(), added = 1] { keep(n, other, added); });
     } else {
       ctx.step("s", [n, other] { keep(n, other); });
     }
   }},
  {"capture: hash map", [](Context& ctx, int n) { ctx.step("s", [v = prices(n)] { keep(v); }); }},
  {"capture: borrowed hash set", [](Context& ctx, int n) { auto v = numbers(n); ctx.step("s", [&] { keep(v); }); }},
  {"capture: containers", [](Context& ctx, int n) {
     std::map<int, std::list<std::deque<int>>> v{{1, {{4, n}}}};
     ctx.step("s", [&] { keep(v); });
   }},
  {"capture: bits", [](Context& ctx, int n) { ctx.step("s", [v = std::vector<bool>(70, n == 1)] { keep(v); }); }},
  {"capture: struct", [](Context& ctx, int n) { ctx.step("s", [v = plain(n)] { keep(v); }); }},
  {"capture: view", [](Context& ctx, int n) {
     const std::string text = roomy(n);
     ctx.step("s", [v = std::string_view{text}] { keep(v); });
   }},
  {"capture: literal", [](Context& ctx, int n) { ctx.step("s", [v = n == 1 ? "one" : "two"] { keep(v); }); }},
  {"capture: derived", [](Context& ctx, int n) {
     ctx.step("s", [v = std::shared_ptr<Shape>{new Circle{n}}] { keep(v); });
   }},
  {"capture: optional", [](Context& ctx, int n) {
     ctx.step("s", [v = std::optional<std::variant<int, std::string>>{roomy(n)}] { keep(v); });
   }},
  {"capture: cycle", [](Context& ctx, int n) { Node v{n, &v}; ctx.step("s", [&] { keep(v); }); }},
  {"capture: JSON", [](Context& ctx, int n) { nlohmann::json v{{"a", {n, "b"}}}; ctx.step("s", [&] { keep(v); }); }},
  {"capture: message", [](Context& ctx, int n) { ctx.step("s", [v = fields(n)] { keep(v); }); }},
  {"capture: borrowed message", [](Context& ctx, int n) { auto v = stamp(n); ctx.step("s", [&] { keep(v); }); }},
  {"capture: function", [](Context& ctx, int n) { ctx.step("s", std::function<void()>{[n] { keep(n); }}); }},
  {"capture: function object", [](Context& ctx, int n) { ctx.step("s", Pay{n}); }},
  {"capture: long list", [](Context& ctx, int n) {
     std::vector<int> v(1'000'000, n);
     for (int i = 0; i < 3; ++i) ctx.step("s", [&v, i] { keep(v, i); });
   }},

  {"free: by option", [](Context& ctx, int n) {
     ctx.step({.name = "s", .arguments_may_change = true}, [n](int) { keep(n); }, n);
     static_cast<void>(ctx.spawn({.arguments_may_change = true}, "child", fields(n), "x"));
   }},
  {"free: another signature", [](Context& ctx, int n) { twist ? pass(ctx, roomy(n)) : pass(ctx, n); }},
  {"free: a service", [](Context& ctx, int n) {
     service = n;
     ctx.step("s", [p = &service, &ctx] { keep(p, ctx); });
   }},
  {"free: capacity", [](Context& ctx, int n) { ctx.step("s", [v = Buffer(10UL * n)] { keep(v); }); }},
  {"free: unused storage", [](Context& ctx, int n) { ctx.step("s", [v = Stack{{1, n}, 1}] { keep(v); }); }},
  {"free: past the end", [](Context& ctx, int n) {
     const int v[] = {5, n};
     ctx.step("s", [begin = v, end = v + 1] { keep(begin, end); });
   }},
  {"free: an address", [](Context& ctx, int n) {
     ctx.step("s", [v = reinterpret_cast<std::uintptr_t>(&n)] { keep(v); });
   }},
  {"free: far into a borrowed list", [](Context& ctx, int n) {
     std::vector<int> v(10'000);
     v.back() = n;
     ctx.step("s", [&] { keep(v); });
   }},
};
// clang-format on

void run_case(Context& ctx) {
  cases.at(ctx.id())(ctx, given_n);
  ctx.publish("waiting", true);
  ctx.receive("go");
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& mode = arguments.at(1);
  twist = mode != "record";
  given_n = mode == "other" ? 2 : 1;

  perdure::Runtime runtime{{.store = perdure::sqlite(arguments.at(0)),
                            .snapshots = {.entries = 0, .cpu_time = {}, .idle = {}}}};
  runtime.define("case", run_case);
  runtime.define("child", [](Context&, const Struct&, const std::string&) {});
  runtime.define("other child", [](Context&, const Tagged&) {});
  if (mode == "same" || mode == "other") {
    for (const auto& result : runtime.check_unfinished()) std::cout << result.task_id << '\n';
    return 0;
  }
  runtime.start();
  for (const auto& [name, run] : cases) {
    const auto task = runtime.submit("case", name);
    if (mode == "finish") {
      runtime.signal(name, "go");
      task.get();
    } else if (!task.wait_published<bool>("waiting", 1min)) {
      task.get();
    }
    std::cout << name << std::endl;
  }
  if (mode == "record") std::raise(SIGKILL);
}
