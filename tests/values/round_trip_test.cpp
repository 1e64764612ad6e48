// A value survives its round trip through JSON, or is refused by the name of its type.

#include <map>
#include <set>
#include <unordered_set>

#include "tests/values/support.hpp"

namespace bank {

enum class Decision : std::uint8_t { approve, reject, escalate };
NLOHMANN_JSON_SERIALIZE_ENUM(Decision, {{Decision::approve, "approve"},
                                        {Decision::reject, "reject"},
                                        {Decision::reject, "deny"}})

struct Review {
  std::string by;
  std::vector<Decision> decisions;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Review, by, decisions)
};

struct Payment {
  int cents = 0;
  int fee = 0;
  std::unordered_set<int> tags{};
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Payment, cents, tags)
};

struct Batch {
  std::vector<Payment> payments;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Batch, payments)
};

struct Compared {
  int cents = 0;
  int fee = 0;
  friend bool operator==(const Compared&, const Compared&) = default;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Compared, cents)
};

struct Cached {
  int cents = 0;
  int cache = 0;
  static constexpr bool perdure_may_lose_members = true;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Cached, cents)
};

/// The `==` of its base says nothing of `tip`.
struct Derived : Compared {
  int tip = 0;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Derived, cents, fee)
};

struct HoldsCached {
  Cached cached;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(HoldsCached, cached)
};

struct Entity {
  int id = 0;
  int fee = 0;
  bool operator==(const Entity& other) const { return id == other.id; }
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Entity, id)
};

/// Only its `==` can tell what the union holds.
struct United {
  union {
    int cents = 0;
  };
  friend bool operator==(const United& a, const United& b) { return a.cents == b.cents; }
  friend void to_json(nlohmann::json& json, const United&) { json = 0; }
  friend void from_json(const nlohmann::json&, United&) {}
};

struct Amounts : std::vector<int> {
  std::string payee;
};

struct Boxed {
  std::shared_ptr<Payment> payment;
  bool operator==(const Boxed&) const = default;
  friend void to_json(nlohmann::json& json, const Boxed& boxed) { json = *boxed.payment; }
  friend void from_json(const nlohmann::json& json, Boxed& boxed) {
    boxed.payment = std::make_shared<Payment>(json.get<Payment>());
  }
};

struct Shared {
  int cents = 0;
  std::shared_ptr<int> fee;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Shared, cents)
};

/// Reads any text, and spells it in capitals.
struct Code {
  std::string text;

  friend void to_json(nlohmann::json& json, const Code& code) { json = code.text; }
  friend void from_json(const nlohmann::json& json, Code& code) {
    json.get_to(code.text);
    for (char& c : code.text) c = static_cast<char>(std::toupper(c));
  }
};

}  // namespace bank

namespace perdure::test {

namespace {

using bank::Decision;

template <class T>
std::string refusal_to_write(const T& value) {
  return error_from([&] { detail::encode(value); }).what();
}

template <class T>
std::string refusal_to_read(const char* json) {
  return error_from([&] { detail::check_shape<T>(json); }).what();
}

}  // namespace

TEST_CASE("a signal that names no enumerator is set aside, and not taken for the first",
          "[values]") {
  Notes rejections;
  TestRuntime runtime{{.on_event = rejections.hook(Kind::signal_rejected)}};
  runtime.define("task", [](Context& ctx) { return ctx.receive<Decision>("decision"); });
  const auto task = runtime.submit<Decision>("task", "t");
  runtime.signal("t", "decision", "REJECT");
  runtime.signal("t", "decision", "deny");
  CHECK(task.get() == Decision::reject);
  REQUIRE(rejections.all().size() == 1);
  CHECK_THAT(rejections.all().front(), contains(R"("REJECT")") && contains("bank::Decision"));
}

TEST_CASE("what a type would replace by a default is refused wherever it lies", "[values]") {
  for (const char* json : {"null", "1", "true", "[]", "{}"}) {
    CHECK_THAT(refusal_to_read<Decision>(json), contains("bank::Decision"));
  }
  CHECK_THAT(refusal_to_read<bank::Review>(R"({"by":"a","decisions":["deny","REJECT"]})"),
             contains("`bank::Review.decisions[1]`"));
  CHECK_THAT(refusal_to_read<std::set<Decision>>(R"(["approve","REJECT"])"), contains("REJECT"));
  CHECK_THAT((refusal_to_read<std::map<Decision, int>>(R"([["reject",1],["REJECT",2]])")),
             contains("REJECT"));
  CHECK_THAT((refusal_to_read<std::map<Decision, int>>(R"([["approve",1],["REJECT",2]])")),
             contains("REJECT"));
  CHECK_THAT(refusal_to_read<std::set<unsigned>>("[1,1,-1]"), contains("-1 does not fit"));
  CHECK_THAT((refusal_to_read<std::pair<int, int>>("[1,2,3]")), contains("3 does not fit"));
  CHECK_NOTHROW(detail::check_shape<std::set<Decision>>(R"(["reject","approve","reject"])"));
  CHECK_NOTHROW(detail::check_shape<std::vector<bank::Code>>(R"(["eur","usd"])"));
}

TEST_CASE("a value that would come back changed is refused when it is written", "[values]") {
  CHECK_THAT(refusal_to_write(Decision::escalate), contains("value 2 of `bank::Decision`"));
  CHECK_THAT(refusal_to_write(
                 std::map<std::string, std::pair<int, Decision>>{{"a", {1, Decision::escalate}}}),
             contains("bank::Decision"));
  CHECK_THAT(refusal_to_write(bank::Review{"a", {Decision::escalate}}),
             contains("member `decisions` of `bank::Review`"));
  CHECK_THAT(refusal_to_write(bank::Payment{100, 3}), contains("member `fee` of `bank::Payment`"));
  CHECK_THAT(refusal_to_write(bank::Batch{{{100, 0}, {100, 3}}}), contains("bank::Batch"));
  CHECK_THAT(refusal_to_write(bank::Compared{100, 3}), contains("bank::Compared"));
  CHECK_THAT(refusal_to_write(std::optional<std::optional<int>>{std::in_place}),
             contains("std::optional<std::optional<int>>"));
  CHECK_THAT(refusal_to_write(bank::Derived{{1, 2}, 3}), contains("member `tip`"));
  CHECK_THAT(refusal_to_write(bank::Shared{1, std::make_shared<int>(3)}), contains("member `fee`"));

  CHECK_THAT(refusal_to_write(bank::Entity{1, 3}), contains("member `fee`"));
  CHECK_THAT(refusal_to_write(bank::United{{3}}), contains("bank::United"));
  CHECK_THAT(refusal_to_write(bank::Amounts{{1, 2}, "ann"}), contains("member `payee`"));
  const auto boxed = [](int fee) {
    return bank::Boxed{std::make_shared<bank::Payment>(bank::Payment{1, fee})};
  };
  CHECK_THAT(refusal_to_write(boxed(3)), contains("member `payment`"));

  CHECK_NOTHROW(detail::encode(boxed(0)));
  CHECK_NOTHROW(detail::encode(bank::HoldsCached{{100, 3}}));
  CHECK_NOTHROW(detail::encode(bank::Payment{100, 0, {1, 2, 3, 50, 99}}));
  CHECK(detail::encode(bank::Cached{100, 3}) == R"({"cents":100})");
  CHECK(detail::encode(std::optional<std::optional<int>>{5}) == "5");
}

TEST_CASE("a step whose result would lose a member fails at once", "[values]") {
  TestRuntime runtime;
  runtime.define("task", [](Context& ctx) {
    return ctx.step("quote", [] { return bank::Payment{100, 3}; }).fee;
  });
  CHECK_THAT(error_from([&] { runtime.submit<int>("task", "t").get(); }).what(),
             contains("member `fee` of `bank::Payment`") && !contains("attempts"));
}

}  // namespace perdure::test
