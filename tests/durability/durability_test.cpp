// Whatever call fails and whenever the power does, what was acknowledged is there afterwards.

#include <sstream>

#include "tests/durability/sweep.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

std::string disk_user() { return build_dir() / "bin/disk-user"; }

/// The rest of each line that begins with `start`.
std::vector<std::string> sayings(const std::string& said, const std::string& start) {
  std::vector<std::string> found;
  std::istringstream lines{said};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(start)) found.push_back(line.substr(start.size()));
  }
  return found;
}

bool has_said(const std::string& said, const std::string& line) {
  return !sayings(said, line).empty();
}

TEST_CASE("a saved snapshot and its AppendFile outlast each disk fault", "[durability]") {
  const std::string mode = GENERATE("save", "stream");
  const FaultSweep disk;
  // Neither the snapshot's folder nor the link's is the output's, so their syncs do not cover it.
  const TempDir elsewhere;
  const std::string snapshot = disk.path("/state/snap");
  const std::string output = elsewhere / "link";
  std::filesystem::create_symlink(disk.path("/output/rounds"), output);
  const auto is_whole = [&] {
    return exists(std::filesystem::path{output}) &&
           read_file(output) == std::string(70'000, '1') + std::string(70'000, '2') +
                                    std::string(70'000, '3') + "end";
  };

  disk.sweep({{"/output", std::nullopt}, {"/state", std::nullopt}},
             {disk_user(), mode, snapshot, output}, [&](const std::string& said) {
               if (has_said(said, "written")) REQUIRE(is_whole());
               const Outcome resumed = disk.run_unsynced({disk_user(), "finish", snapshot, output});
               CAPTURE(resumed.err);
               REQUIRE(resumed.status == 0);
               for (const std::string& round : sayings(said, "saved ")) {
                 REQUIRE(std::stoi(resumed.out) >= std::stoi(round));
               }
               REQUIRE(is_whole());
             });
}

TEST_CASE("a submit, a signal and a step's result outlast each disk fault", "[durability]") {
  const FaultSweep disk;
  const std::string store = disk.path("/db");
  disk.sweep({}, {disk_user(), "serve", store}, [&](const std::string& said) {
    const Outcome recovered = disk.run_unsynced({disk_user(), "recover", store});
    if (!has_said(said, "submitted") && recovered.status != 0) {
      REQUIRE_THAT(recovered.err, contains("no task has the id"));
      return;
    }
    CAPTURE(recovered.err);
    REQUIRE(recovered.status == 0);
    const std::string result = sayings(recovered.out, "result ").at(0);
    if (has_said(said, "signalled")) REQUIRE_THAT(result, contains(" first"));
    for (const std::string& number : sayings(said, "drew ")) {
      REQUIRE_THAT(result, contains(number + " "));
    }
    for (const std::string& earlier : sayings(said, "result ")) REQUIRE(result == earlier);
  });
}

TEST_CASE("a store of release 0.1 is whole after a disk fault or a kill in its migration",
          "[durability]") {
  const FaultSweep disk;
  const Files before{{"/db", read_file(source_dir() / "tests/formats/0.1/store.db")}};
  const FaultSweep::Words upgrade{disk_user(), "upgrade", disk.path("/db")};
  put_files(disk.path(""), before);
  const std::string tasks = sayings(disk.run_unsynced(upgrade).out, "tasks ").at(0);
  REQUIRE_THAT(tasks, contains("no paper"));

  const auto judge = [&](const std::string& said) {
    const Outcome again = disk.run_unsynced(upgrade);
    CAPTURE(again.err);
    REQUIRE(again.status == 0);
    REQUIRE(sayings(again.out, "tasks ").at(0) == tasks);
    if (has_said(said, "signalled")) REQUIRE(has_said(again.out, "signalled again"));
  };
  // It writes every page twice, which is too many calls to fail each.
  disk.sweep(before, upgrade, judge, 13);
}

TEST_CASE("a file that the command writes is the old one or the new one after each disk fault",
          "[durability]") {
  SKIP_UNLESS(exists(cli()), "the command is not built");
  const FaultSweep disk;
  const TempDir inputs;
  const std::string store = inputs / "db";
  const std::string trace = source_dir() / "tests/formats/0.1/trace";
  REQUIRE(run({cli(), "tasks", "submit", "--store", store, "fulfil", "a"}).status == 0);

  const Files before{{"/file", "old"}};
  const auto command = GENERATE(values<FaultSweep::Words>({
      {"tasks", "export", "a", "--output", "/file"},
      {"tasks", "export", "--unfinished", "--output", "/new/"},
      {"trace", "export", "--output", "/file"},
      {"replay", "--csv", "/file"},
  }));
  FaultSweep::Words words{cli()};
  for (const std::string& word : command) words.push_back(word[0] == '/' ? disk.path(word) : word);
  words.push_back(command[0] == "tasks" ? "--store=" + store : trace);

  put_files(disk.path(""), before);
  REQUIRE(disk.run_unsynced(words).status == 0);
  const Files after = files_in(disk.path(""));
  REQUIRE(after != before);

  disk.sweep(before, words, [&](const std::string& said) {
    Files found = files_in(disk.path(""));
    std::erase_if(found, [](const auto& entry) { return entry.first.ends_with(".draft"); });
    if (found == after) return;
    REQUIRE_FALSE(has_said(said, "succeeded"));
    found.erase("/new");
    REQUIRE(found == before);
  });
}

}  // namespace
}  // namespace perdure::test
