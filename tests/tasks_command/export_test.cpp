#include <set>

#include "runtime/store/history.hpp"
#include "tests/tasks_command/stage.hpp"

namespace perdure::test {
namespace {

using namespace detail;
namespace fs = std::filesystem;

constexpr auto private_file = fs::perms::owner_read | fs::perms::owner_write;

TEST_CASE("tasks export writes private files that read back", "[tasks command]") {
  Stage stage{GENERATE(Backend::sqlite, Backend::postgres)};
  const Lease lease = stage.start("done", "[1,2]");
  const std::vector<std::byte> image(10, std::byte{'s'});
  stage.write({.lease = lease,
               .entries = std::vector(2500, entry(EntryKind::log, 0, "", R"("tick")")),
               .snapshot = StoredSnapshot{"b1", 1, "", image}});

  const std::string path = stage.file("exported");
  CHECK_THAT(stage.text({"export", "done", "--snapshot", "-o", path}), contains("the snapshot of"));
  CHECK(read_file(path) == "ssssssssss");
  stage.conclude(lease, TaskStatus::succeeded, "3");
  CHECK_THAT(stage.refusal({"export", "done", "--snapshot", "-o", path}), contains("no snapshot"));

  fs::permissions(path, fs::perms::all);
  CHECK(stage.json({"export", "done", "-o", path}).at("exported").at(0).at("file") == path);
  CHECK(fs::status(path).permissions() == private_file);
  CHECK(stage.text({"export", "done"}) == read_file(path));
  const History history = read_history(path);
  CHECK(history.input + history.result == "[1,2]3");
  CHECK(history.entries.size() == 2500);
  CHECK_THAT(stage.refusal({"export", "done", "-o", stage.file("no/folder")}),
             contains("No such file"));

  const Words ids{"../up", "__/up", ".", "-rf", "a\nb", "A\nB", std::string(1024, 'x')};
  stage.submit(ids);
  const std::string folder = stage.file("histories");
  CHECK(stage.text({"export", "--unfinished", "-o", folder}) ==
        "Exported 7 tasks to " + folder + ".\n");
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
  std::set<std::string> exported;
  for (const auto& file : fs::directory_iterator{folder}) {
    exported.insert(read_history(file).id);
    CHECK(file.status().permissions() == private_file);
    CHECK(file.path().filename().native().find_first_of("-\n") == std::string::npos);
  }
  CHECK(exported == std::set(ids.begin(), ids.end()));
  CHECK(
      stage.json({"export", "--unfinished", "--prefix", ".", "-o", folder}).at("exported").size() ==
      2);
  CHECK_THAT(stage.refusal({"export", "--unfinished", "-o", path}), contains("cannot make"));
}

TEST_CASE("tasks export does not write over the store", "[tasks command]") {
  Stage stage{Backend::sqlite};
  stage.submit({"a"});
  for (const char* name : {"./tasks.db", "tasks.db-wal"}) {
    CHECK_THAT(stage.refusal({"export", "a", "-o", stage.file(name)}),
               contains("part of the store"));
  }
  CHECK(stage.listed() == Words{"a"});
}

}  // namespace
}  // namespace perdure::test
