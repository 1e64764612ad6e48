#include <nlohmann/json.hpp>

#include <random>

#include "snapshot/inspect/go/scan.hpp"
#include "snapshot/inspect/go/values.hpp"
#include "snapshot/inspect/input.hpp"
#include "tests/inspect/command.hpp"

namespace perdure::test {
namespace {

using namespace detail::inspect;
using namespace std::string_literals;
using Json = nlohmann::json;

std::string number(std::uint32_t field, std::uint64_t value) {
  std::string encoded;
  detail::append_varint(encoded, std::uint64_t{field} << 3);
  detail::append_varint(encoded, value);
  return encoded;
}

std::string message(std::uint32_t field, const std::string& content) {
  std::string encoded;
  detail::append_field(encoded, field, content);
  return encoded;
}

/// Numbers as a region has them.
std::string varints(std::initializer_list<std::int64_t> values) {
  std::string encoded;
  for (const std::int64_t value : values) {
    detail::append_varint(encoded,
                          static_cast<std::uint64_t>(value) << 1 ^ (value < 0 ? ~0ULL : 0));
  }
  return encoded;
}

/// Writes a state whose root holds its first region. Each member returns the id of what it adds.
class StateBuilder {
 public:
  std::uint32_t string(const std::string& text) {
    strings_ += message(7, text);
    return ++string_count_;
  }
  std::uint32_t type(GoKind kind, const std::string& more = "") {
    types_ += message(3, number(3, static_cast<std::uint64_t>(kind)) + more);
    return ++type_count_;
  }
  std::uint32_t type(GoKind kind, std::uint32_t element, std::uint64_t length = 0) {
    return type(kind, number(4, element) + number(9, length));
  }
  std::string field(const std::string& name, std::uint32_t type, std::uint64_t offset) {
    return message(6, number(1, string(name)) + number(3, type) + number(4, offset));
  }
  void region(std::uint32_t type, const std::string& data) {
    if (regions_.empty()) first_type_ = type;
    regions_ += message(5, number(1, std::uint64_t{2} * type) + message(3, data));
  }
  void array(std::uint32_t element, std::uint32_t length, const std::string& data) {
    regions_ += message(5, number(1, 2 * element + 1) + number(2, length) + message(3, data));
  }

  std::string finish() {
    const std::uint64_t any = type(GoKind::interface);
    const std::string root =
        number(1, 2 * any) + message(3, "\1" + varints({first_type_, -1, 1, 0}));
    const std::string build = message(1, "id") + message(2, "linux") + message(3, "amd64");
    return message(1, build) + types_ + regions_ + message(6, root) + strings_;
  }

 private:
  std::string types_, regions_, strings_;
  std::uint32_t type_count_ = 0, string_count_ = 0, first_type_ = 0;
};

/// A struct with a string, a slice into the middle of an array, a map and a pointer to itself.
std::string small_state() {
  StateBuilder state;
  const auto byte = state.type(GoKind::uint8);
  const auto word = state.type(GoKind::int16);
  const auto text = state.type(GoKind::string);
  const auto slice = state.type(GoKind::slice, word);
  const auto map = state.type(GoKind::map, number(4, word) + number(5, text));
  const auto self = state.type(GoKind::pointer, map + 2);
  std::string item = number(1, state.string("Item\x1b"));
  item += state.field("Name", text, 0);
  item += state.field("Tail", slice, 16);
  item += state.field("Ages", map, 40);
  item += state.field("Self", self, 48);
  state.region(state.type(GoKind::structure, item), varints({4, 2, 0, 2, 2, 3, 2, 4, 0, 1, 0}));
  state.array(byte, 4, "ok\n\xff");
  state.array(word, 3, "\1\0\2\0\xfd\xff"s);
  state.region(map, varints({1, 2, 2, 0}) + "\x2a\0"s);
  return state.finish();
}

GoState load(const std::string& encoded) {
  detail::ByteBuffer buffer;
  buffer.append(detail::bytes_of(encoded));
  return GoState{std::move(buffer)};
}

std::filesystem::path fixture(const std::string& name) {
  return fixtures_dir() / "coroutine-v1" / name;
}

std::vector<std::string> all_states() {
  std::vector<std::string> states{small_state()};
  for (const char* name : {"scalars.bin", "graph.bin", "coroutine.bin"}) {
    if (exists(fixture(name))) states.push_back(read_file(fixture(name)));
  }
  return states;
}

TEST_CASE("inspect reports the Go writer's files as their own inspector does", "[inspect]") {
  SKIP_UNLESS(exists(fixture("graph.bin")), "the coroutine.v1 fixtures are absent");
  for (const std::string name : {"scalars", "graph", "coroutine"}) {
    const Json actual = Json::parse(inspected(fixture(name + ".bin"), {"--json"}));
    const Json expected = Json::parse(read_file(fixture(name + ".json")));
    for (const auto& item : expected.items()) {
      CAPTURE(name, item.key());
      CHECK(actual.at(item.key()).dump() == item.value().dump());
    }
  }

  const auto graph = fixture("graph.bin");
  CHECK(printed(graph, "*Interior") == "22");
  CHECK(printed(graph, "Window") == "{20, 30}");
  CHECK(printed(graph, "Suffix") == "\"state\"");
  CHECK(printed(graph, "Alias[\"two\"]") == "2");
  CHECK(printed(graph, "Small") == "7");
  CHECK(printed(graph, "Add") == "main.adder.func1 {N = 42}");
  CHECK(printed(graph, "Ring.Next.Next.Next.Value") == "1");
  CHECK(printed(fixture("coroutine.bin"), "stack.Frames[0].X1") == "14");
}

TEST_CASE("inspect shows a Go state's values", "[inspect]") {
  const TempDir folder;
  const auto file = folder / "state";
  write_file(file, small_state());

  CHECK_THAT(inspected(file), contains(R"(root: Item\x1b = {Name = "ok\n\xff", Tail = {2, -3}, )"
                                       R"(Ages = {["ok"] = 42}, Self = @1+0 -> <cycle>})"));
  CHECK(printed(file, "Self.Self.Tail[1]") == "-3");
  CHECK(printed(file, "Ages[\"ok\"]") == "42");
  CHECK(printed(file, "Tail", {"--elements", "1"}) == "{2, ... 1 more}");
  CHECK_THAT(refusal(file, {"--print", "Nome"}), contains("it has Name, Tail, Ages, Self"));

  const std::string text = inspected(file, {"--json"});
  CHECK(text.find('\x1b') == std::string::npos);
  const Json json = Json::parse(text);
  CHECK(json["counts"].dump() == R"({"functions":0,"regions":4,"strings":5,"types":8})");
  CHECK(json["regions"][0]["scan"].dump() ==
        R"(["struct","Name: string len=4 @2+0","Tail: slice len=2 cap=2 @3+2",)"
        R"("Ages: map @4+0","Self: ptr @1+0"])");
  CHECK(json["regions"][1]["hex"].dump() == "\"6f6b0aff\"");
}

TEST_CASE("loading a Go state as a snapshot says that it cannot be resumed", "[inspect]") {
  for (const std::string& state : all_states()) {
    const Error error = error_from([&] { Snapshot::from_bytes(detail::bytes_of(state)); });
    CHECK(error.code() == Errc::unsupported);
    CHECK_THAT(error.what(), contains("Go writer") && contains("cannot resume"));
  }
}

TEST_CASE("every truncation of a Go state is refused", "[inspect]") {
  const TempDir folder;
  for (const std::string& state : all_states()) {
    write_file(folder / "cut", state);
    for (std::size_t size = state.size(); size-- > 0;) {
      CAPTURE(state.size(), size);
      resize_file(folder / "cut", size);
      CHECK_THROWS_AS(read_input(folder / "cut"), Error);
    }
  }
  CHECK_THAT(refusal(folder / "cut"), contains("it is empty"));
  write_file(folder / "cut", small_state().substr(0, 100));
  CHECK_THAT(refusal(folder / "cut"), contains("cannot inspect") && contains("damaged"));
  CHECK_THAT(refusal(folder / "absent"), contains("No such file"));
  CHECK_THAT(refusal(cli()), contains("neither a perdure snapshot nor"));
}

TEST_CASE("a Go state with flipped bits is refused or shown in bounded space", "[inspect]") {
  std::mt19937 random{1};
  for (const std::string& state : all_states()) {
    int refused = 0;
    constexpr int rounds = 3000;
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(state.size(), round);
      std::string flipped = state;
      for (int flip = 0; flip <= round % 3; ++flip) {
        char& byte = flipped[random() % flipped.size()];
        byte = static_cast<char>(byte ^ 1 << random() % 8);
      }
      try {
        const GoState loaded = load(flipped);
        std::string text;
        append_text(text, show_go_value(loaded, "", {}), 0);
        for (const GoRegion& region : loaded.regions()) text += scan(region.value).back();
        REQUIRE(text.size() < 100'000);
      } catch (const Error&) {
        ++refused;
      }
    }
    // There is no checksum, so a flip in a number or a name goes unseen.
    CHECK(refused > rounds / 4);
    CHECK(refused < rounds);
  }
}

TEST_CASE("a Go state that contradicts itself or has no end is refused", "[inspect]") {
  constexpr std::int64_t huge = std::int64_t{1} << 60;
  StateBuilder state;
  const auto word = state.type(GoKind::int64);
  const auto empty = state.type(GoKind::structure);
  const auto next = empty + 1;
  const auto check_refused = [&](const std::string& cause) {
    CHECK_THAT(error_from([&] { load(state.finish()); }).what(), contains(cause));
  };

  SECTION("ids") {
    const auto which = GENERATE(0, 1, 2, 3);
    if (which == 0) state.region(99, "");
    if (which == 1) state.region(state.type(GoKind::pointer, word), varints({99, 0}));
    if (which == 2) state.region(state.type(GoKind::function), varints({99}));
    if (which == 3) state.type(GoKind::int8, number(1, 99));
    check_refused(" 99, and has ");
  }
  SECTION("a long string") {
    state.region(state.type(GoKind::string), varints({huge, 1, 0}));
    check_refused("past the end of region 1");
  }
  SECTION("a long array") {
    state.region(word, "12345678");
    state.array(word, 0xFFFF'FFFF, "12345678");
    check_refused("ends early");
  }
  SECTION("an array that is larger than memory") {
    state.type(GoKind::array, word, huge);
    check_refused("larger than memory");
  }
  SECTION("very many empty elements") {
    state.region(state.type(GoKind::array, empty, huge), "");
    check_refused("times its size");
  }
  SECTION("very many empty entries") {
    state.region(state.type(GoKind::map, number(4, empty) + number(5, empty)), varints({huge}));
    check_refused("times its size");
  }
  SECTION("empty structs that double at each level") {
    auto inner = empty;
    for (int level = 0; level < 100; ++level) {
      inner =
          state.type(GoKind::structure, state.field("A", inner, 0) + state.field("B", inner, 0));
    }
    state.region(inner, "");
    check_refused("times its size");
  }
  SECTION("a pointer to itself with no name") {
    state.type(GoKind::pointer, next);
    check_refused("made of itself");
  }
  SECTION("a struct in itself") {
    state.type(GoKind::structure, number(1, state.string("T")) + state.field("T", next, 0));
    check_refused("contains itself");
  }
  SECTION("deep nesting") {
    auto inner = word;
    for (int level = 0; level < 5000; ++level) inner = state.type(GoKind::array, inner, 1);
    state.region(inner, "12345678");
    check_refused("levels deep");
  }
}

}  // namespace
}  // namespace perdure::test
