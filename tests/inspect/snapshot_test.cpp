#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>

#include "snapshot/inspect/report.hpp"
#include "tests/inspect/command.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// A snapshot of one of the scenes in tests/programs/inspect.
class Scene {
 public:
  Scene(const fs::path& program, const std::string& name, int size = 0) {
    const Outcome outcome = run({program, name, file(), std::to_string(size)});
    CAPTURE(program, outcome.err);
    REQUIRE(outcome.status == 0);
  }

  [[nodiscard]] fs::path file() const { return folder_ / "snapshot"; }

  [[nodiscard]] Json json(std::vector<std::string> options = {}) const {
    options.emplace_back("--json");
    return Json::parse(inspected(file(), options));
  }

 private:
  TempDir folder_;
};

fs::path one_build() { return builds_of("inspected").front(); }

std::size_t line_with(const std::string& comment) {
  const std::string source = read_file(source_dir() / "tests/programs/inspect/inspected.cpp");
  return std::ranges::count(source.substr(0, source.find("// " + comment)), '\n') + 1;
}

/// `text` with "ADDRESS" for each number in hex.
std::string without_addresses(std::string text) {
  for (std::size_t at = 0; (at = text.find("0x", at)) != std::string::npos;) {
    text.replace(at, text.find_first_not_of("0123456789abcdef", at + 2) - at, "ADDRESS");
  }
  return text;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST_CASE("inspect prints locals as a debugger does, from every build", "[inspect]") {
  const fs::path program = GENERATE(from_range(builds_of("inspected")));
  CAPTURE(program);
  const Scene scene{program, "values"};
  const std::string text = without_addresses(inspected(scene.file()));

  for (
      const std::string line : {
          "flag: bool = true",
          R"(letter: char = '\n')",
          "small: unsigned char = 200",
          "negative: long = -9000000000",
          "huge: __int128 = 1267650600228229401496703205376",
          "ratio: float = 0.1",
          "precise: long double = 2.5",
          "wave: std::complex<double> = (1, -2)",
          "color: shop::Color = green",
          "access: shop::Access = readable | shared",
          "packed: shop::Packed = {low = 5, signed_bits = -3, flag = true}",
          "counter: std::atomic<int> = 9",
          R"(buffer: char[8] = "abc")",
          "grid: int[2][2] = {{1, 2}, {3, 4}}",
          "shape: std::unique_ptr<shop::Shape> = ADDRESS -> (shop::Circle) {id = 7, radius = 1.5}",
          "nobody: std::unique_ptr<int> = nullptr",
          "owned: std::unique_ptr<int[]> = ADDRESS -> {0, 0, 0}",
          "made: std::shared_ptr<int[]> = ADDRESS (use count 1) -> {7, 7, 7}",
          "adopted: std::shared_ptr<int[]> = ADDRESS (use count 1) -> {8, 9}",
          "number = ADDRESS -> 4,",
          "row = ADDRESS <does not fit in its block>",
          "point: shop::Point = {x = 6}",
          "to_pair: int (*)[2] = ADDRESS -> {1, 2}",
          "table: int (*[1])(int) = {ADDRESS <shop::twice>}",
          "to_fixed: int* const* = ADDRESS -> nullptr",
          "method: int (shop::Shape::*)(char) = nullptr",
          R"(first: std::shared_ptr<shop::Row> = ADDRESS (use count 2) -> {name = "shared", count = 2})",
          "expired: std::weak_ptr<int> = <expired>",
          "some: std::optional<int> = 5",
          "none: std::optional<int> = nullopt",
          R"(choice: std::variant<int, std::string> = (std::string) "text")",
          "anything: std::any = (double) 2.5",
          ") {base = 40}",
          "plain: int (*)(int) = ADDRESS <shop::twice>",
          "both: std::tuple<int, char> = {1, 'x'}",
          "next = ADDRESS -> {value = 2, next = ADDRESS -> <cycle>}",
          "hostile: std::string = \"a\\x1b[31m\\\"\\n\\xff\xc3\xa9\"",
          "xxx\"... 800 more",
          R"(wide: std::wstring = "w\u00e9")",
          R"(literal: const char* = "fixed")",
          R"( = "so far 12")",
          " 14, 15, ... 984 more}",
          R"(rows: std::vector<shop::Row> = {{name = "apple", count = 3}, {name = "pear", count = 4}})",
          "bits: std::vector<bool> = {true, false, true}",
          "queue: std::deque<int> = {1, 2, 3}",
          "chain: std::list<int> = {4, 5}",
          "sorted: std::set<int> = {8, 9}",
          R"(["word"] = {name = "found", count = 12})",
          "colors: std::unordered_map<int, shop::Color> = {[-4] = blue}",
          R"(Name        tab\x09here)",
      }) {
    // With optimization, Clang loses track of scalars even if they stay in memory.
    const std::string declaration = line.substr(0, line.find(" = "));
    const bool is_lost = program == builds_of("inspected").back() && !declaration.empty() &&
                         text.find(declaration + " = <optimized out>") != std::string::npos;
    if (!is_lost) CHECK_THAT(text, contains(line + "\n"));
  }
  CHECK_THAT(text, contains("inspected.cpp:" + std::to_string(line_with("in scalars")) + "\n"));
  CHECK_THAT(text, contains("inspected.cpp:" + std::to_string(line_with("in containers")) + "\n"));
  CHECK_THAT(text, !contains("perdure::detail"));
  CHECK_THAT(inspected(scene.file(), {"--unfold"}), contains("perdure::detail"));
}

TEST_CASE("inspect follows a path to a part of a variable", "[inspect]") {
  const Scene scene{one_build(), "values"};
  const fs::path file = scene.file();
  CHECK(printed(file, R"(index["word"].count)") == "12");
  CHECK(printed(file, R"(index["a]b"].name)") == "\"odd\"");
  CHECK(printed(file, "index[#1].first") == "\"word\"");
  CHECK(printed(file, "colors[-4]") == "blue");
  CHECK(printed(file, "numbers[999]") == "999");
  CHECK(printed(file, "rows[1].name[0]") == "'p'");
  CHECK(printed(file, "chain[1]") == "5");
  CHECK(printed(file, "bits[1]") == "false");
  CHECK(printed(file, "grid[1][0]") == "3");
  CHECK(printed(file, "owned[2]") == "0");
  CHECK(printed(file, "adopted[1]") == "9");
  CHECK(printed(file, "both[1]") == "'x'");
  CHECK(printed(file, "shape->radius") == "1.5");
  CHECK(printed(file, "(*ring.next).next.next->value") == "2");
  CHECK(printed(file, "*some") == "5");
  CHECK(printed(file, "callback.base") == "40");
  CHECK(printed(file, "packed.signed_bits") == "-3");

  const auto refused = [&](const std::string& path) { return refusal(file, {"--print", path}); };
  CHECK_THAT(refused("rose"), contains("no variable `rose`") && contains("ring, rows, second"));
  CHECK_THAT(refused("rows[0].size"),
             contains("`rows[0]` has no member `size`; it has name, count"));
  CHECK_THAT(refused("rows[2]"), contains("`rows` has no element [2]; its size is 2"));
  CHECK_THAT(refused(R"(index["none"])"), contains("has no element"));
  CHECK_THAT(refused("owned[3]"), contains("has no element"));
  CHECK_THAT(refused("made[3]"), contains("has no element [3]; its size is 3"));
  CHECK_THAT(refused("*nobody"), contains("`nobody` is null"));
  CHECK_THAT(refused("*none"), contains("`none` is empty"));
  CHECK_THAT(refused("rows[1"), contains("expected `]`"));
  CHECK_THAT(refused(""), contains("expected a name"));
  CHECK_THAT(refusal(file, {"--frame", "9999"}), contains("no frame 9999"));
  CHECK(run_inspect(file, {"--depth", "-1"}).status == 2);
}

TEST_CASE("inspect's JSON has values as data, and is plain ASCII", "[inspect]") {
  const Scene scene{one_build(), "values"};
  const std::string text = inspected(scene.file(), {"--json"});
  CHECK(std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));

  const Json json = Json::parse(text);
  CHECK(json.at("format_version") == 1);
  const Snapshot snapshot = Snapshot::load(scene.file());
  CHECK(json["build"].dump() ==
        R"({"arch":"amd64","id":")" + snapshot.info().build_id + R"(","os":"linux"})");
  CHECK(json["name"].get<std::string>() == "tab\there");
  CHECK(std::stoull(json["owner"].get<std::string>(), nullptr, 16) == snapshot.info().owner.cookie);
  CHECK(json["frames"][1]["function"].get<std::string>() == "shop::scalars");
  CHECK(json["frames"][1]["line"].get<std::size_t>() == line_with("in scalars"));

  CHECK(scene.json({"--print", "negative"})["value"].get<long>() == -9'000'000'000);
  CHECK(scene.json({"--print", "shape"})["holds"]["type"].get<std::string>() == "shop::Circle");
  CHECK(scene.json({"--print", "index"})["entries"][1]["key"]["value"].dump() == "\"word\"");
  CHECK(scene.json({"--print", "numbers"})["cut"].dump() == "true");
  const Json numbers = scene.json({"--print", "numbers", "--elements", "1000"});
  CHECK(numbers["elements"].at(999)["value"].get<int>() == 999);
  CHECK(!numbers.contains("cut"));
  CHECK(scene.json({"--print", "long_text", "--characters", "1000"})["value"].get<std::string>() ==
        std::string(1000, 'x'));
}

TEST_CASE("inspect folds a deep recursion, inlined calls included", "[inspect]") {
  const fs::path program = GENERATE(from_range(builds_of("inspected")));
  CAPTURE(program);
  const Scene scene{program, "recursion", 500};
  const std::string text = inspected(scene.file());
  CHECK_THAT(text, contains("frames of the same recursion") && contains("level: int = 0\n") &&
                       contains("level: int = 500\n") && contains("shop::step_down (inlined) at "));
  CHECK_THAT(text, contains("inspected.cpp:" + std::to_string(line_with("in step_down")) + "\n"));
  CHECK(occurrences(text, "shop::descend at") < 10);

  CHECK(occurrences(inspected(scene.file(), {"--unfold"}), "\n  #") == 40);
  const std::string all = inspected(scene.file(), {"--unfold", "--frames", "2000"});
  CHECK(occurrences(all, "shop::descend at") == 501);

  const int innermost = scene.json()["frames"][1]["number"];
  CHECK(printed(scene.file(), "level") == "0");
  CHECK(printed(scene.file(), "level", {"--frame", std::to_string(innermost + 2 * 77)}) == "77");
}

TEST_CASE("inspect says so when it passes over a variable that is optimized out", "[inspect]") {
  CHECK(printed(Scene{one_build(), "shadow"}.file(), "total") == "42");
  const Scene optimized{builds_of("inspected").at(1), "shadow"};
  CHECK_THAT(inspected(optimized.file()), contains("total: int = <optimized out>"));
  CHECK_THAT(printed(optimized.file(), "total"), contains("41  (in frame #"));
}

TEST_CASE("inspect cuts a long chain of pointers short, whatever the options", "[inspect]") {
  const Scene scene{one_build(), "nodes", 100'000};
  CHECK(occurrences(printed(scene.file(), "head"), "value = ") == 5);
  CHECK(occurrences(printed(scene.file(), "head", {"--depth", "30"}), "value = ") == 30);
  CHECK(occurrences(printed(scene.file(), "head", {"--depth", "999999"}), "value = ") == 250);
  CHECK(scene.json()["memory"]["by_type"][0].dump() ==
        R"({"blocks":100000,"bytes":1600000,"type":"shop::Node"})");
}

TEST_CASE("inspect shows the body, externals, memory and what was left out", "[inspect]") {
  const fs::path program = GENERATE(from_range(builds_of("inspected")));
  CAPTURE(program);
  const Scene unstarted{program, "unstarted"};
  CHECK(printed(unstarted.file(), "label") == "\"captured\"");
  CHECK(printed(unstarted.file(), "arguments") == "{11, \"given\"}");

  const Scene scene{program, "memory"};
  const Json json = scene.json();
  CHECK(json["generation"].get<int>() == 2);
  CHECK(json["memory"]["by_type"].dump() == R"([{"blocks":1,"bytes":3000,"type":"double[]"},)"
                                            R"({"blocks":1,"bytes":1000,"type":"short[]"}])");
  CHECK(json["memory"]["by_generation"].dump() == R"([{"blocks":1,"bytes":3000,"generation":2},)"
                                                  R"({"blocks":1,"bytes":1000,"generation":1}])");
  const std::string id = json["externals"][0]["id"];
  CHECK_THAT(inspected(scene.file()),
             contains("Left out    777 bytes in 1 block") && contains("<external " + id + ">") &&
                 contains(id + R"(: shop::Connection, saved as "db:5432\n")"));
}

TEST_CASE("inspect says why a stripped program's snapshot has no variables", "[inspect]") {
  const TempDir folder;
  REQUIRE(run({"strip", one_build(), "-o", folder / "stripped"}).status == 0);
  const Scene scene{folder / "stripped", "recursion", 500};
  CHECK_THAT(inspected(scene.file()), contains("had no debug info") && contains("?? at 0x") &&
                                          contains("of the same recursion"));
  CHECK_THAT(refusal(scene.file(), {"--print", "level"}), contains("had no debug info"));
}

TEST_CASE("lz4 and protoc decode a snapshot, and find what inspect counts", "[inspect]") {
  const Scene scene{one_build(), "values"};
  const Outcome decoded = run(
      {"bash", "-o", "pipefail", "-c",
       R"(lz4 -dc "$0" | protoc -I "$1" --decode=coroutine.v1.State coroutine/v1/coroutine.proto)",
       scene.file(), source_dir() / "schema/proto"});
  REQUIRE(decoded.status == 0);
  CHECK_THAT(decoded.out, contains("strings: \"radius\"") && contains("kind: KIND_MAP"));
  const Json counts = scene.json()["counts"];
  for (const std::string table : {"functions", "regions", "strings", "types"}) {
    CHECK(occurrences(decoded.out, '\n' + table) == counts.at(table).get<std::size_t>());
  }

  const Outcome piped =
      run({"bash", "-c", R"(lz4 -dc "$0" | "$1" inspect /dev/stdin)", scene.file(), cli()});
  CHECK(piped.out == inspected(scene.file()));
}

TEST_CASE("a snapshot with flipped bits is refused or shown in bounded space", "[inspect]") {
  using namespace detail;
  const Scene scene{one_build(), "values"};
  const Snapshot original = Snapshot::load(scene.file());
  const std::string state{text_of(SnapshotAccess::state(original).encoded())};
  std::mt19937 random{1};
  int refused = 0;
  constexpr int rounds = 600;
  for (int round = 0; round < rounds; ++round) {
    CAPTURE(round);
    // The checksum is left behind. Half of the rounds keep to the values, which come last.
    const std::size_t values = original.info().stack_bytes + original.info().block_bytes;
    const std::size_t reach = round % 2 == 0 ? state.size() : values;
    std::string flipped = state;
    for (int flip = 0; flip < (round % 2 == 0 ? 2 : 40); ++flip) {
      char& byte = flipped[state.size() - 1 - random() % reach];
      byte = static_cast<char>(byte ^ 1 << random() % 8);
    }
    try {
      ByteBuffer buffer;
      buffer.append(bytes_of(flipped));
      inspect::SnapshotView view{SnapshotAccess::wrap(std::move(buffer))};
      std::string text;
      for (const auto& frame : inspect::report_on(view, {}).frames) {
        for (const auto& variable : frame.variables) append_text(text, variable.value, 0);
      }
      REQUIRE(text.size() < 1'000'000);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
  CHECK(refused < rounds);
}

}  // namespace
}  // namespace perdure::test
