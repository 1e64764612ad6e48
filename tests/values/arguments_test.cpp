// Steps and children are matched by what they were given.

#include <algorithm>
#include <csignal>
#include <set>

#include "old.pb.h"
#include "runtime/values/digest_json.hpp"
#include "snapshot/program/program.hpp"
#include "tests/values/support.hpp"

namespace perdure::test {

namespace {

void pay(const std::string& who, long /*cents*/) { note(who); }

template <bool backwards, bool hidden = false>
void pay_all(Context& ctx, Texts people) {
  if (backwards) std::ranges::reverse(people);
  for (const std::string& who : people) {
    ctx.step(
        {.name = "pay", .hide_arguments = hidden}, [](const std::string&, long) {}, who, 100);
  }
  wait_for_go(ctx);
}

std::set<std::string> sorted_lines(const Outcome& outcome) {
  const Texts lines = lines_of(outcome.out);
  return {lines.begin(), lines.end()};
}

detail::Digest digest_of(const char* json) {
  detail::DigestWriter writer{detail::this_program(), detail::DigestWriter::Columns::yes};
  digest_json(writer, detail::Json::parse(json), detail::JsonSource::ordered_class);
  return writer.finish();
}

/// Without the part that only this build can compare, which is the second.
detail::Digest from_another_build(const detail::Digest& digest) {
  return detail::Digest::from_base64(digest.base64().erase(4 + 16, 16));
}

}  // namespace

TEST_CASE("equal values match after a kill, in any build, and others diverge", "[values]") {
  const std::string first = GENERATE("GNU", "Clang");
  const std::string second = GENERATE("GNU", "Clang");
  CAPTURE(first, second);
  const TempDir folder;
  const auto run_as = [&](const std::string& compiler, const char* mode) {
    return run({build_dir() / "programs" / compiler / "task-arguments", folder / "db", mode});
  };
  const Outcome recorded = run_as(first, "record");
  REQUIRE(recorded.err == "");
  REQUIRE(recorded.status == 128 + SIGKILL);
  const std::set<std::string> all = sorted_lines(recorded);
  REQUIRE(all.size() > 40);

  CHECK(run_as(second, "same").out == "");
  std::set<std::string> compared = all;
  std::erase_if(compared, [](const std::string& name) { return name.starts_with("free: "); });
  const std::set<std::string> found = sorted_lines(run_as(second, "other"));
  Texts wrong;
  std::ranges::set_symmetric_difference(compared, found, std::back_inserter(wrong));
  CHECK(wrong == Texts{});
  CHECK(sorted_lines(run_as(second, "finish")) == all);
}

TEST_CASE("a program without debug info compares what has a JSON form, and is told once",
          "[values]") {
  const TempDir folder;
  const std::string full = build_dir() / "programs/GNU/task-arguments";
  REQUIRE(run({"strip", "-o", folder / "stripped", full}).status == 0);
  run({full, folder / "full", "record"});
  CHECK(run({folder / "stripped", folder / "full", "same"}).out == "");
  run({folder / "stripped", folder / "db", "record"});
  CHECK(run({full, folder / "db", "same"}).out == "");
  const Outcome other = run({folder / "stripped", folder / "db", "other"});
  CHECK_THAT(other.out, contains("argument: hash map") && contains("argument: message") &&
                            contains("argument: hash set in a struct") && !contains("capture"));
  CHECK(count_lines(other.err, "perdure: a task's code has no debug info") == 1);
}

TEST_CASE("a reversed loop parks its task, and the message shows both sides", "[values]") {
  const Site site{each_store_url()};
  leave_waiting(site, pay_all<false>, Texts{"ann", "bo"});
  const std::string message = divergence_of(site, pay_all<true>);
  CHECK_THAT(message,
             contains("step `pay` (sequence 1), but the code gives it other values") &&
                 contains(R"(has the arguments ["ann",100], and the code gives ["bo",100])") &&
                 contains("a loop over a hash table"));

  Runtime runtime{{.store = site.store}};
  // Its type differs, so no snapshot is resumed.
  runtime.define("task", [](Context& ctx, const Texts& people) { pay_all<true>(ctx, people); });
  runtime.start();
  runtime.signal("t", "go");
  CHECK(error_from([&] { runtime.handle("t").get(); }).code() == Errc::diverged);
  if (exists(cli())) {
    CHECK_THAT(tasks_command(site, {"show", "t"}), contains(R"(pay   ["bo",100])"));
    const auto shown = detail::Json::parse(tasks_command(site, {"show", "t", "--json"}));
    CHECK(shown["history"][0]["arguments"] == detail::Json{"ann", 100});
  }
}

TEST_CASE("hidden arguments are compared, but are in no entry or message", "[values]") {
  const Site site;
  leave_waiting(site, pay_all<false, true>, Texts{"secret one", "secret two"});
  const auto store = detail::Connection::open(site.store);
  for (const detail::Entry& entry : journal_of(*store, "t")) {
    CHECK_THAT(entry.payload, !contains("secret"));
  }
  CHECK(divergence_of(site, pay_all<false>) == "");
  CHECK_THAT(divergence_of(site, pay_all<true>), contains("argument 1") && !contains("secret"));
}

TEST_CASE("the readable form of a long argument is cut, and its digest is not", "[values]") {
  const Site site;
  const std::string long_name(100'000, 'x');
  leave_waiting(site, pay_all<false>, Texts{long_name + "a", long_name + "b"});
  const auto entry = journal_of(*detail::Connection::open(site.store), "t").at(0);
  CHECK(entry.payload.size() < 700);
  CHECK(detail::Json::parse(entry.payload)["arguments"][1] == 100);
  CHECK_THAT(divergence_of(site, pay_all<true>), contains("argument 1 differs"));
}

TEST_CASE("the crash sweep objects to a loop over a Protobuf map, and not to passing one",
          "[values]") {
  const auto sweep = [](void (*task)(Context&, const before::Order&)) {
    return crash_sweep([&](TestRuntime& runtime) {
      before::Order order;
      for (char who = 'a'; who < 'i'; ++who) (*order.mutable_parts())[{who}] = 100;
      runtime.provide(std::make_shared<Notes>());
      runtime.define("task", task);
      runtime.submit("task", "t", order).get();
    });
  };
  const SweepReport loop = sweep([](Context& ctx, const before::Order& order) {
    for (const auto& [who, cents] : order.parts()) ctx.step("pay", pay, who, cents);
  });
  CHECK(std::ranges::any_of(loop.differences, [](const std::string& difference) {
    return difference.find("gives it other values") != std::string::npos;
  }));
  const SweepReport whole = sweep([](Context& ctx, const before::Order& order) {
    ctx.step(
        "pay", [](const before::Order&) {}, order);
    ctx.step("note", [&order] { return order.parts_size(); });
  });
  CHECK(whole.differences == Texts{});
}

TEST_CASE("builds compare the members that both have", "[values]") {
  const auto differs = [](const char* recorded, const char* now) {
    return from_another_build(digest_of(recorded)).contradicts(digest_of(now));
  };
  const char* order = R"({"id":7,"items":[{"sku":"a"},{"sku":"b"}]})";
  CHECK_FALSE(differs(order, R"({"id":7,"tax":0,"items":[{"sku":"a","n":1},{"sku":"b","n":2}]})"));
  CHECK_FALSE(differs(order, R"({"id":"7","items":[{"sku":"a"},{"sku":"b"}]})"));
  CHECK(differs(order, R"({"id":7,"items":[{"sku":"b"},{"sku":"a"}]})"));
  CHECK(differs(order, R"({"id":8,"tax":0,"items":[{"sku":"a"},{"sku":"b"}]})"));
  CHECK(differs(order, R"({"id":7,"items":[{"sku":"a","n":1},{"sku":"c","n":2}]})"));
  CHECK(differs(order, R"({"id":7,"tax":0,"items":[]})"));
  CHECK(differs(order, R"({"id":7,"items":[{"sku":"b","n":1},{"sku":"a","n":1}]})"));
}

// Journals hold digests, so every later release must make the same.
TEST_CASE("digests are as the history format has them", "[values][formats]") {
  CHECK(digest_of("1250").base64() == "wlDDixigTkxf");
  CHECK(from_another_build(digest_of(R"({"a":[true,"b",-1,0.5,null]})")).base64() ==
        "0Uz2xHLG+IYJHv1B9bo9MtCViNlOPIEAXp/aqDhMD1bdW4ZZrhxykHMkJftj"
        "irCo8Uh7PCtW0/EeifJfx5noFnOWfzSy6ofpB22n+gaXaShy/6NeQok/");
}

}  // namespace perdure::test
