// Protobuf messages between builds whose definitions of them differ.

#include <cmath>

#include "new.pb.h"
#include "old.pb.h"
#include "tests/values/support.hpp"

namespace perdure::test {

namespace {

after::Order new_order() {
  after::Order order;
  order.set_buyer("ann");
  order.set_cents(1250);
  order.set_currency("EUR");
  return order;
}

template <class Order>
Order charge_and_wait(Context& ctx, const Order& order) {
  const Order charged = ctx.step(
      "charge", [](const Order& given) { return given; }, order);
  ctx.step("note", [&charged] { return charged.cents(); });
  const auto more = ctx.receive<Order>("more");
  wait_for_go(ctx);
  Order sum = charged;
  sum.set_cents(charged.cents() + more.cents());
  return sum;
}

template <class To, class From>
To stored_and_read(const From& message) {
  const std::string text = detail::encode(message);
  detail::check_shape<To>(text);
  return detail::decode<To>(text);
}

}  // namespace

TEST_CASE("an old worker takes a new build's inputs, signals and results, and keeps their fields",
          "[values]") {
  Site site{each_store_url()};
  Runtime worker{{.store = site.store}};
  worker.define("child", [](Context&) { return new_order(); });
  worker.define("task", [](Context& ctx, const before::Order& order) {
    before::Order sum = order;
    sum.set_cents(order.cents() + ctx.receive<before::Order>("more").cents() +
                  ctx.spawn<before::Order>("child").get().cents());
    return sum;
  });
  worker.start();
  const auto task = site.client.submit<after::Order>("task", "t", new_order());
  site.client.signal("t", "more", new_order());
  const after::Order sum = task.get();
  CHECK(sum.cents() == 3750);
  CHECK(sum.buyer() == "ann");
  CHECK(sum.currency() == "EUR");
}

TEST_CASE("a renamed field strands no task, even one that the command submitted", "[values]") {
  SKIP_UNLESS(exists(cli()), "the command is not built");
  Site site{each_store_url()};
  const char* typed = R"({"customer": "ann", "cents": 1250})";
  {
    Runtime old_build{{.store = site.store}};
    old_build.define("task", charge_and_wait<before::Order>);
    old_build.start();
    tasks_command(site, {"submit", "task", "t", typed});
    tasks_command(site, {"signal", "t", "more", R"({"customer": "bo", "cents": 1})"});
    REQUIRE(old_build.handle("t").wait_published<bool>("waiting", 1min));
  }
  CHECK_THAT(
      tasks_command(site, {"show", "t"}),
      contains(R"(Input       {"cents":"1250","customer":"ann"})") && !contains("@protobuf"));

  Runtime new_build{{.store = site.store}};
  new_build.define("task", charge_and_wait<after::Order>);
  new_build.start();
  new_build.signal("t", "go");
  CHECK(new_build.handle<after::Order>("t").get().buyer() == "ann");
  CHECK(tasks_command(site, {"submit", "task", "t", typed, "--wait"}) ==
        "{\"buyer\":\"ann\",\"cents\":\"1251\"}\n");
}

TEST_CASE("a repeated submit is the same task after a field is renamed", "[values]") {
  Site site{each_store_url()};
  after::Order order = new_order();
  order.clear_currency();
  site.client.submit("task", "t", stored_and_read<before::Order>(order));
  CHECK_NOTHROW(site.client.submit("task", "t", order));
  CHECK(error_from([&] { site.client.submit("task", "t", new_order()); }).code() == Errc::conflict);
}

TEST_CASE("negative zero, and an Any of a type that is not linked, survive", "[values]") {
  before::Order order;
  order.set_weight(-0.0);
  order.mutable_detail()->set_type_url("example.org/not.Linked");
  order.mutable_detail()->set_value("\x08\x07");
  CHECK(stored_and_read<before::Order>(order).SerializeAsString() == order.SerializeAsString());
  const auto shown = stored_and_read<detail::Json>(order);
  CHECK(shown["detail"]["@type"] == "example.org/not.Linked");
  CHECK(std::signbit(shown["weight"].get<double>()));
  CHECK(std::signbit(detail::decode<before::Order>(R"({"weight":-0.0})").weight()));
}

TEST_CASE("equal messages are stored alike, whatever the order of a map in an Any", "[values]") {
  std::set<std::string> texts;
  std::vector<before::Order> inner(20);
  for (before::Order& content : inner) {
    for (char key = 'a'; key < 'i'; ++key) (*content.mutable_parts())[{key}] = 1;
    before::Order order = content;
    order.mutable_detail()->PackFrom(content);
    texts.insert(detail::encode(order));
  }
  CHECK(texts.size() == 1);
}

TEST_CASE("a renamed message is read, and another message is not", "[values]") {
  after::Repayment repayment;
  repayment.set_reason("late");
  repayment.set_urgent(true);
  CHECK(stored_and_read<after::Repayment>(stored_and_read<before::Refund>(repayment)).reason() ==
        "late");
  CHECK_THAT(error_from([&] { stored_and_read<before::Order>(repayment); }).what(),
             contains("it is not a before.Order"));
  before::Charge::Request nested;
  nested.set_account("a");
  CHECK_THROWS_AS(stored_and_read<after::Request>(nested), Error);
  CHECK_THROWS_AS(stored_and_read<after::Request>(stored_and_read<before::Request>(nested)), Error);
  CHECK_THAT(error_from([] {
               detail::encode(detail::Json{{"@protobuf", "x"}});
             }).what(),
             contains("reserved"));
}

TEST_CASE("a schedule passes a message on whole", "[values]") {
  TestRuntime runtime;
  runtime.define("tick", [](Context&, const before::Order& order) { return order; });
  runtime.schedule("hourly", {.cron = "@hourly"}, "tick", new_order());
  runtime.advance(61min);
  CHECK(runtime.handle<after::Order>("hourly@2030-01-01T01:00:00Z").get().currency() == "EUR");
}

TEST_CASE("an input that a worker cannot read is reported, and waits for one that can",
          "[values]") {
  SKIP_UNLESS(exists(cli()), "the command is not built");
  Site site{each_store_url()};
  {
    Notes reports;
    Runtime old_build{{.store = site.store, .on_event = reports.hook(Kind::input_unreadable)}};
    old_build.define("echo", [](Context&, const before::Order& order) { return order.cents(); });
    old_build.start();
    tasks_command(site, {"submit", "echo", "t", R"("for a later build")"});
    eventually([&] { return !reports.all().empty(); });
    CHECK(old_build.submit<long>("echo", "u", new_order()).get() == 1250);
    CHECK(old_build.handle("t").status() == TaskStatus::pending);
    REQUIRE(reports.all().size() == 1);
    CHECK_THAT(reports.all().front(), contains("it is not a before.Order"));
  }
  CHECK_THAT(tasks_command(site, {"show", "t"}), contains("Deferred    its input does not fit"));
  CHECK_THAT(tasks_command(site, {"submit", "echo", "t", R"("for a later build")", "--wait",
                                  "--timeout", "0s"}),
             contains("waits for another build"));
  const auto worker = site.worker();
  CHECK(site.client.handle<std::string>("t").get() == "for a later build");
}

TEST_CASE("a signal that was set aside does not use up its idempotency key", "[values]") {
  Site site{each_store_url()};
  Notes rejections;
  Runtime worker{{.store = site.store, .on_event = rejections.hook(Kind::signal_rejected)}};
  worker.define("task", [](Context& ctx) {
    const int number = ctx.receive<int>("number");
    wait_for_go(ctx);
    return number;
  });
  worker.start();
  const auto task = site.client.submit<int>("task", "t");
  CHECK(site.client.signal("t", "number", "seven", {.idempotency_key = "k"}));
  eventually([&] { return !rejections.all().empty(); });
  CHECK(site.client.signal("t", "number", 7, {.idempotency_key = "k"}));
  REQUIRE(task.wait_published<bool>("waiting", 1min));
  CHECK_FALSE(site.client.signal("t", "number", 8, {.idempotency_key = "k"}));
  site.client.signal("t", "go");
  CHECK(task.get() == 7);
}

}  // namespace perdure::test
