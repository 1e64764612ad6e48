// The tables as another tool sees them, damaged tables, and the cost of debug info.

#include <perdure/coroutine.hpp>

#include <algorithm>
#include <thread>

#include "coroutine/v1/coroutine.pb.h"
#include "perdure/v1/snapshot.pb.h"
#include "snapshot/capture/types/typing.hpp"
#include "snapshot/program/debug/names.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/types/saved_scene.hpp"

namespace perdure::test {
namespace {

namespace schema = coroutine::v1;

/// The table's entry for the type of a local.
const schema::Type& entry_of(const SavedScene& scene, std::string_view name) {
  const auto index = scene.local(name).type - scene.tables().types().data();
  return scene.state().tables().types(static_cast<int>(index));
}

TEST_CASE("each kind of C++ type has its kind in coroutine.v1", "[types]") {
  using Kinds = std::map<std::string, schema::Kind>;
  const auto program = GENERATE(from_range(builds_of("typed")));
  const std::map<std::string, Kinds> scenes{
      {"scalars",
       {{"truth", schema::KIND_BOOL},
        {"letter", schema::KIND_INT8},
        {"status", schema::KIND_INT16},
        {"wide", schema::KIND_UINT64},
        {"single", schema::KIND_FLOAT32},
        {"extended", schema::KIND_ARRAY},
        {"complex", schema::KIND_COMPLEX128},
        {"flags", schema::KIND_STRUCT},
        {"grid", schema::KIND_ARRAY},
        {"pair", schema::KIND_ARRAY},
        {"literal", schema::KIND_POINTER},
        {"yield", schema::KIND_POINTER},
        {"untyped", schema::KIND_UNSAFE_POINTER},
        {"view", schema::KIND_STRING},
        {"function", schema::KIND_FUNC}}},
      {"containers",
       {{"orders", schema::KIND_SLICE},
        {"tail", schema::KIND_SLICE},
        {"multimap", schema::KIND_MAP},
        {"by_name", schema::KIND_MAP}}},
      {"holders",
       {{"variant", schema::KIND_INTERFACE},
        {"small", schema::KIND_INTERFACE},
        {"lambda", schema::KIND_FUNC},
        {"allocated", schema::KIND_FUNC},
        {"metres", schema::KIND_POINTER}}},
      {"classes", {{"second_base", schema::KIND_INTERFACE}, {"ring", schema::KIND_POINTER}}}};
  for (const auto& [scene_name, kinds] : scenes) {
    const SavedScene scene{snapshot_of(program, scene_name)};
    for (const auto& [name, kind] : kinds) {
      CAPTURE(program, name);
      CHECK(entry_of(scene, name).kind() == kind);
    }
  }
}

TEST_CASE("the tables relate packages, bases, closures, channels and serializers", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  const SavedScene scene{snapshot_of(program, "holders")};
  const schema::State& state = scene.state().tables();
  const auto text = [&](std::uint32_t id) { return state.strings(static_cast<int>(id - 1)); };
  const auto type = [&](std::uint32_t id) { return state.types(static_cast<int>(id - 1)); };
  const auto function = [&](const std::string& prefix) {
    const auto found = std::ranges::find_if(state.functions(), [&](const schema::Function& each) {
      return text(each.name()).starts_with(prefix);
    });
    REQUIRE(found != state.functions().end());
    return *found;
  };

  const schema::Type order = type(entry_of(scene, "variant").params(2));
  CHECK(text(order.package()) == "shop::billing");
  CHECK(text(order.name()) == "Order");
  CHECK(type(order.fields(0).type()).kind() == schema::KIND_STRING);
  CHECK(order.fields(1).offset() == sizeof(std::string));

  const schema::Function lambda = function(text(entry_of(scene, "lambda").name()));
  CHECK(text(type(lambda.closure()).fields(1).name()) == "label");

  const schema::Type body = type(function("scenes::holders").type());
  const schema::Type channel = type(type(body.params(0)).elem());
  CHECK(body.kind() == schema::KIND_FUNC);
  CHECK(channel.kind() == schema::KIND_CHAN);
  CHECK(channel.chan_dir() == schema::CHAN_DIR_SEND);
  CHECK(type(channel.elem()).kind() == schema::KIND_INT32);

  CHECK(entry_of(scene, "external").custom_serializer() != 0);
  CHECK(type(scene.state().root().type / 2).fields(0).anonymous());
  // The program has this class too, in another scene.
  CHECK(std::ranges::count(state.strings(), "Diamond") == 0);
}

TEST_CASE("tables that contradict themselves are refused", "[types]") {
  const SavedScene scene{snapshot_of(builds_of("typed").front(), "containers")};
  schema::State state = scene.state().tables();
  v1::TypeInfo info = scene.state().header().type_info();
  const auto index_of = [&](const detail::Type* type) {
    return static_cast<int>(type - scene.tables().types().data());
  };
  const detail::Type* vector = scene.local("orders").type;
  const int order = index_of(vector->element);
  const auto expect = [&](Errc code, const std::string& text) {
    const Error error = error_from([&] { detail::TypeTables{state, info}; });
    CHECK(error.code() == code);
    CHECK_THAT(error.what(), contains(text));
  };

  SECTION("an id out of range") {
    state.mutable_types(order)->set_name(1'000'000);
    expect(Errc::corrupt, "string 1000000");
  }
  SECTION("a type in itself") {
    state.mutable_types(order)->mutable_fields(0)->set_type(static_cast<std::uint32_t>(order) + 1);
    expect(Errc::corrupt, "contains itself");
  }
  SECTION("a field outside its structure") {
    state.mutable_types(order)->mutable_fields(1)->set_offset(~std::uint64_t{0});
    expect(Errc::corrupt, "does not fit");
  }
  SECTION("a container too small for its words") {
    info.mutable_types(index_of(vector))->set_anchor(8);
    expect(Errc::corrupt, "too small");
  }
  SECTION("a container without an element") {
    info.mutable_types(index_of(vector))->set_element(0);
    expect(Errc::corrupt, "does not suit");
  }
  SECTION("a missing layout") {
    info.mutable_types()->RemoveLast();
    expect(Errc::corrupt, "layouts");
  }
  SECTION("a later version") {
    info.set_version(2);
    expect(Errc::unsupported, "version 2");
  }
}

void count_up(Yield<int>& yield, const std::string& label) {
  std::map<int, std::string> seen;
  for (int i = 0;; ++i) {
    seen[i] = label;
    yield(i);
  }
}

TEST_CASE("a second snapshot at the same place reads no debug info", "[types]") {
  Coroutine<int> coroutine{count_up, "first"};
  coroutine.next();
  CHECK(SavedScene{coroutine.snapshot()}.show("seen") == "[{first=0, second=\"first\"}]");
  const std::uint64_t reads = detail::this_program().debug_info().read_count();
  CHECK(reads > 0);

  Coroutine<int> other{count_up, "other"};
  other.next();
  other.next();
  CHECK(SavedScene{other.snapshot()}.show("i") == "1");
  CHECK(detail::this_program().debug_info().read_count() == reads);
}

TEST_CASE("threads take their first snapshots at the same time", "[types]") {
  std::vector<std::string> shown(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(shown.size());
    for (std::size_t i = 0; i < shown.size(); ++i) {
      threads.emplace_back([i, &shown] {
        Coroutine<int> coroutine{count_up, std::to_string(i)};
        coroutine.next();
        shown[i] = SavedScene{coroutine.snapshot()}.show("seen");
      });
    }
  }
  for (std::size_t i = 0; i < shown.size(); ++i) {
    CHECK(shown[i] == "[{first=0, second=\"" + std::to_string(i) + "\"}]");
  }
}

TEST_CASE("each compiler's spelling of a name has the same key", "[types]") {
  using detail::debug::name_key;
  const std::string gcc =
      "Box<const long unsigned int*, std::__cxx11::list<int, std::allocator<int> >, 3>";
  const std::string clang = "Box<const unsigned long *, std::list<int, std::allocator<int> >, 3UL>";
  const std::string demangled =
      "Box<unsigned long const*, std::__cxx11::list<int, std::allocator<int> >, 3ul>";
  CHECK(detail::debug::tidy_name(gcc) == "Box<const unsigned long*, std::list<int>, 3>");
  CHECK(name_key(gcc) == name_key(clang));
  CHECK(name_key(gcc) == name_key(demangled));
  CHECK(name_key("Pair<A, B>") != name_key("Pair<B, A>"));
  CHECK(name_key("Box<constant2u>") != name_key("Box<constant2>"));
}

}  // namespace
}  // namespace perdure::test
