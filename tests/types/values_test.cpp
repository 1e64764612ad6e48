// What the snapshots of real programs say, under both compilers with and without optimization.

#include <algorithm>

#include "schema/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"
#include "tests/types/saved_scene.hpp"

namespace perdure::test {
namespace {

using detail::concat;

const std::string long_text = "\"a text too long to lie in the string itself\"";

/// The number of the first line of a program's source that has `text`.
std::uint32_t line_with(const char* file, const std::string& text) {
  const std::string source = read_file(source_dir() / "tests/programs/types" / file);
  const auto end = source.begin() + static_cast<std::ptrdiff_t>(source.find(text));
  return static_cast<std::uint32_t>(std::count(source.begin(), end, '\n') + 1);
}

TEST_CASE("scalars, arrays and literals are read back from the file", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  SavedScene scene{snapshot_of(program, "scalars")};
  CHECK(scene.show("truth") == "true");
  CHECK(scene.show("letter") == "'p'");
  CHECK(scene.show("narrow") == "-300");
  CHECK(scene.show("wide") == "18000000000000000000");
  CHECK(scene.show("single") == "0.5");
  CHECK(scene.show("extended") == "2.25");
  CHECK(scene.show("complex") == "1-2i");
  CHECK(scene.show("status") == "refunded");
  CHECK(scene.show("flags") == "{small=-3, wide=1500, last=true}");
  CHECK(scene.show("grid") == "[[1, 2, 3], [4, 5, 6]]");
  CHECK(scene.show("pair") == "[8, 9]");
  CHECK(scene.show("tuple") == "{0=1, 1=\"two\", 2='3'}");
  CHECK(scene.show("literal") == "&'i'");
  CHECK(scene.show("view") == "\"also constant\"");
  CHECK(scene.show("function") == "shop::billing::twice");
}

TEST_CASE("containers give their elements, and types to their storage", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  SavedScene scene{snapshot_of(program, "containers")};
  const std::string second = "{customer=" + long_text + ", status=refunded}";
  CHECK(scene.show("orders") == "[{customer=\"ann\", status=paid}, " + second + "]");
  CHECK(scene.show("tail") == "[" + second + "]");
  CHECK(scene.show("bits") == "101");
  std::string queue = "[60";
  for (int i = 61; i < 200; ++i) queue += concat(", ", i);
  CHECK(scene.show("queue") == queue + "]");
  CHECK(scene.show("list") == "[{value=1}, {value=2}]");
  CHECK(scene.show("chain") == "[{value=3}, {value=4}]");
  CHECK(scene.show("set") == "[1, 3, 5, 9]");
  CHECK(scene.show("multimap") ==
        "[{first=1, second=" + long_text + "}, {first=2, second=\"b\"}, {first=2, second=\"c\"}]");
  CHECK(scene.show("by_name") == "[{first=\"one\", second=1}]");
  CHECK(scene.show("ids") == "[7]");
  CHECK(scene.show("falling") == "[{first=2, second=20}, {first=1, second=10}]");
  CHECK(scene.show("pooled") == "[\"in an arena, and also a long text\"]");
  CHECK(scene.show("out") == "\"written 42\"");

  auto blocks = scene.block_types();
  CAPTURE(blocks);
  CHECK(blocks["misfit"] == 0);
  CHECK(blocks["Order x 5"] == 1);
  CHECK(blocks["char x 44"] == 2);
  CHECK(blocks["long x 64"] == 4);
  CHECK(blocks["list<scenes::Wide>::node"] == 2);
  CHECK(blocks["forward_list<scenes::Wide>::node"] == 2);
  CHECK(blocks["set<int>::node"] == 4);
  CHECK(blocks["multimap<int, std::string>::node"] == 3);
  CHECK(blocks["unordered_map<std::string, int>::node"] == 1);
  CHECK(blocks["unordered_set<int>::node"] == 1);
}

TEST_CASE("holders and smart pointers give what they hold", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  SavedScene scene{snapshot_of(program, "holders")};
  CHECK(scene.show("nested") == "(())");
  CHECK(scene.show("present") == "(" + long_text + ")");
  CHECK(scene.show("variant") == "({customer=\"bob\", status=paid})");
  CHECK(scene.show("small") == "(5)");
  CHECK(scene.show("large") == "([6, 7])");
  CHECK(scene.show("lambda") == "{count=3, label=\"captured\"}");
  CHECK(scene.show("allocated") == "({count=3, label=\"captured\"})");
  CHECK(scene.show("in_place") == "({base=11})");
  CHECK(scene.show("metres") == "&{metres=100}");
  CHECK(scene.show("expired") == "&?");

  auto blocks = scene.block_types();
  CAPTURE(blocks);
  CHECK(blocks["misfit"] == 0);
  CHECK(blocks["int x 3"] == 1);
  CHECK(blocks["new std::string[2]"] == 1);
  CHECK(blocks["char x 44"] == 2);
  CHECK(blocks["Hidden"] == 1);
  for (const std::string held : {"scenes::Metres", "scenes::Seconds"}) {
    CHECK(std::ranges::any_of(blocks, [&](const auto& entry) {
      return entry.first.starts_with("_Sp_counted_ptr_inplace<" + held);
    }));
  }
}

TEST_CASE("a polymorphic object has its dynamic type, through any base", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  SavedScene scene{snapshot_of(program, "classes")};
  CHECK(scene.show("second_base") == "&{Shape={id=0}, Named={name=\"unnamed\"}, radius=1.5}");
  CHECK(scene.show("virtual_base") ==
        "&{Left={Shape={id=77}, left=1}, Right={Shape={id=77}, right=2}, marks=[3, 4]}");
  CHECK(scene.show("from_elsewhere") == "&{Shape={id=0}, sides=6}");
  CHECK(scene.show("ring") == "&{value=1, next=&{value=2, next=&{value=1, next=...}}}");

  auto blocks = scene.block_types();
  CAPTURE(blocks);
  CHECK(blocks["Circle"] == 1);
  CHECK(blocks["Hexagon"] == 1);
  CHECK(blocks["Link"] == 2);
  CHECK(blocks["int x 2"] == 1);
  CHECK(scene.tables().type(scene.state().root().type / 2).name.starts_with("Body<"));
}

TEST_CASE("each call, inlined or not, has its line and its live locals", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  SavedScene scene{snapshot_of(program, "frames")};
  REQUIRE(scene.calls_of("scenes::inlined_callee").size() == 1);
  CHECK(scene.show("doubled") == "42");

  const auto calls = scene.calls_of("scenes::descend");
  REQUIRE(calls.size() == 4);
  for (std::size_t depth = 0; depth < calls.size(); ++depth) {
    CAPTURE(depth);
    CHECK(calls[depth]->place.file.ends_with("values.cpp"));
    CHECK(calls[depth]->place.line ==
          line_with("values.cpp", depth == 0 ? "inlined_callee(yield, 21)" : "below = descend("));
    std::map<std::string_view, std::string> values;
    for (const detail::Local& local : calls[depth]->locals) values[local.name] = scene.show(local);
    CHECK(values["here"] == concat(depth));
    // With optimization, this one waits in a register that the callee saves.
    if (depth > 0) CHECK(values["scale"] == concat(1003 - depth));
    CHECK(!values.contains("later"));
  }

  std::size_t structures = 0;
  for (const detail::RegionView& frame : scene.state().frames()) {
    const detail::Type& type = scene.tables().type(frame.type / 2);
    if (type.name != "frame of scenes::descend") continue;
    const auto here = std::ranges::find(type.fields, "here", &detail::Field::name);
    REQUIRE(here != type.fields.end());
    CHECK(type.size == frame.data.size());
    CHECK(std::to_integer<std::size_t>(frame.data[here->offset]) == structures);
    const auto inlined =
        std::ranges::find(type.fields, "scenes::inlined_callee", &detail::Field::name);
    CHECK((inlined != type.fields.end()) == (structures++ == 0));
  }
  CHECK(structures == 4);
}

TEST_CASE("a very long list is typed to its end", "[types]") {
  const SavedScene scene{snapshot_of(builds_of("typed").front(), "long_list")};
  CHECK(scene.block_types()["Link"] == 300'000);
}

TEST_CASE("containers made of garbage end the walk and the readers", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  SavedScene scene{snapshot_of(program, "garbage")};
  CHECK(scene.block_types()["Garbage"] == 200);
  CHECK_THAT(scene.show("objects"), contains("broken"));
}

TEST_CASE("a pointer that is not alive does not stop a snapshot", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  const std::string name = GENERATE("declared_later", "out_of_scope", "being_initialized",
                                    "initialized_from_next_line", "vacated");
  CAPTURE(program, name);
  const TempDir folder;
  const Outcome saved = run({program, "save", name, folder / "scene"});
  CHECK(saved.err.empty());
  REQUIRE(saved.status == 0);
  const Outcome resumed = run({program, "resume", folder / "scene"});
  CAPTURE(resumed.err);
  CHECK((resumed.out == "1\n" || is_for_sanitizers_heap(resumed.err)));
}

TEST_CASE("a local is doubted only while its initializer may be running", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  const auto is_trusted = [&](const std::string& name, std::string_view variable) {
    const SavedScene scene{snapshot_of(program, name)};
    const detail::Local& local = scene.local(variable);
    return local.place != detail::Local::Place::optimized_out && !local.may_be_uninitialized;
  };
  CHECK(!is_trusted("being_initialized", "row"));
  CHECK(!is_trusted("initialized_from_next_line", "rows"));
  CHECK(is_trusted("vacated", "rows"));
  CHECK(is_trusted("vacated", "variant"));
}

TEST_CASE("a live pointer to the process heap is named by its path", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  const auto [name, path] = GENERATE(table<std::string, std::string>({
      {"in_element", "rows[3].name"},
      {"in_map", "table[\"second\"]->name"},
      {"in_capture", "callback.row.name"},
      {"in_derived", "shape->label"},
      {"in_loop_header", "row.name"},
  }));
  CAPTURE(program);
  const TempDir folder;
  const Outcome refused = run({program, "save", name, folder / "scene"});
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, contains(concat('`', path, "` in scenes::", name, " (liveness.cpp:")));
}

TEST_CASE("the hidden variables of a range loop are named as its range", "[types]") {
  const TempDir folder;
  for (const auto& program : builds_of("typed")) {
    CAPTURE(program);
    const Outcome refused = run({program, "save", "in_range_loop", folder / "scene"});
    CHECK(refused.status == 1);
    // An optimizer may leave them without a location.
    if (!program.string().ends_with("-O0")) continue;
    CHECK_THAT(refused.err, contains("`<for loop's range>` in scenes::in_range_loop"));
  }
}

TEST_CASE("a stripped program is untyped, unless its debug file is found by build id", "[types]") {
  const auto program = GENERATE(from_range(builds_of("typed")));
  CAPTURE(program);
  const TempDir folder;
  const auto stripped = folder / "stripped";
  REQUIRE(run({"objcopy", "--strip-all", program, stripped}).status == 0);
  const std::vector<std::string> environment{"PERDURE_DEBUG_DIR=" + folder.path().string()};

  const Outcome saved = run({stripped, "save", "containers", folder / "scene"}, environment);
  REQUIRE(saved.status == 0);
  CHECK_THAT(saved.err, contains("no debug info"));
  CHECK(std::ranges::count(saved.err, '\n') == 1);
  const Snapshot untyped = Snapshot::load(folder / "scene");
  const SavedScene bytes{untyped};
  CHECK(!bytes.tables().has_debug_info());
  CHECK(bytes.tables().types().size() == 1);
  CHECK(bytes.block_types()["byte x 44"] == 2);
  // TSan's calls take the address of each of perdure's statics, which hides their sizes.
  if (!has_tsan()) CHECK(run({stripped, "resume", folder / "scene"}).out == "183\n");

  const std::string id = untyped.info().build_id;
  const auto debug_file = folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug");
  std::filesystem::create_directories(debug_file.parent_path());
  std::filesystem::copy(std::filesystem::read_symlink("/proc/self/exe"), debug_file);
  CHECK(!SavedScene{snapshot_of(stripped, "classes", environment)}.tables().has_debug_info());

  REQUIRE(run({"objcopy", "--only-keep-debug", program, debug_file}).status == 0);
  CHECK(SavedScene{snapshot_of(stripped, "containers", environment)}.show("set") == "[1, 3, 5, 9]");
}

}  // namespace
}  // namespace perdure::test
