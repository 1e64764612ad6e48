// Saving a snapshot to a file, atomically.

#include <sys/resource.h>

#include <csignal>
#include <functional>
#include <thread>

#include "schema/base/bytes.hpp"
#include "tests/snapshot/words.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const TempDir& folder) {
  return {fs::directory_iterator{folder.path()}, fs::directory_iterator{}};
}

Error error_with_room(rlim_t file_bytes, const std::function<void()>& save) {
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{file_bytes, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  Error error = error_from(save);
  ::setrlimit(RLIMIT_FSIZE, &before);
  return error;
}

void hold_noise(Yield<std::uint64_t>& yield, std::size_t words) {
  std::vector<std::uint64_t> noise(words);
  // Odd and high, so that none passes for an address.
  for (std::size_t i = 0; i < words; ++i)
    noise[i] = i * i * 0x9e3779b97f4a7c15 | 0x8100000000000001;
  for (;;) yield(noise.back());
}

TEST_CASE("save writes one private file, through a symbolic link too") {
  const Snapshot snapshot = after_first_word();
  const TempDir folder;
  if (GENERATE(false, true)) write_file(folder / "snap", "old");
  write_file(folder / ".snap.draft", "left by a killed writer");
  fs::create_symlink("snap", folder / "link");

  snapshot.save(folder / "link");
  CHECK(files_in(folder).size() == 2);
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(folder / "snap").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(rest_of(Words::resume(Snapshot::load(folder / "snap"))) == "two three");
}

TEST_CASE("writers that race to one path leave a whole snapshot") {
  const Snapshot snapshot = after_first_word();
  const TempDir folder;
  snapshot.save(folder / "snap");
  {
    std::array<std::jthread, 4> writers;
    for (std::jthread& writer : writers) {
      writer = std::jthread{[&] {
        for (int i = 0; i < 10; ++i) snapshot.save(folder / "snap");
      }};
    }
    for (int i = 0; i < 50; ++i) REQUIRE_NOTHROW(Snapshot::load(folder / "snap"));
  }
  CHECK(files_in(folder).size() == 1);
}

TEST_CASE("a save that fails names the cause and changes nothing") {
  Words coroutine{words, "one two"};
  const TempDir folder;
  write_file(folder / "snap", "old");

  SECTION("no room") {
    const Error error = error_with_room(100, [&] { coroutine.save_snapshot(folder / "snap"); });
    CHECK(error.code() == Errc::io);
    CHECK_THAT(error.what(), contains("snap: writing failed: File too large"));
  }
  SECTION("no folder") {
    CHECK_THAT(error_from([&] { coroutine.save_snapshot(folder / "missing/snap"); }).what(),
               contains("missing/snap: opening failed: No such file or directory"));
  }
  SECTION("not a file") {
    CHECK_THAT(error_from([&] { coroutine.save_snapshot(folder.path()); }).what(),
               contains("not a regular file"));
  }
  CHECK(files_in(folder).size() == 1);
  CHECK(read_file(folder / "snap") == "old");
  CHECK(rest_of(coroutine) == "one two");
}

TEST_CASE("a large save is whole, and fails wherever the room ends") {
  constexpr std::size_t mib = 1 << 20;
  Coroutine<std::uint64_t> coroutine{hold_noise, 18 * mib / sizeof(std::uint64_t)};
  coroutine.next();
  const Snapshot snapshot = coroutine.snapshot();
  const TempDir folder;
  snapshot.save(folder / "snap");
  const std::string whole{detail::text_of(snapshot.to_bytes())};
  REQUIRE(whole.size() > 17 * mib);

  for (const std::size_t room : {mib, 5 * mib, 11 * mib, 15 * mib, whole.size() - 1}) {
    CAPTURE(room);
    CHECK_THAT(error_with_room(room, [&] { snapshot.save(folder / "snap"); }).what(),
               contains("snap: writing failed: File too large"));
    CHECK(files_in(folder).size() == 1);
    CHECK((read_file(folder / "snap") == whole));
  }
}

TEST_CASE("a save to a full disk says so, and keeps the old snapshot") {
  // A mount namespace of its own gives the program a disk that has room for one small snapshot.
  const TempDir folder;
  const auto on_small_disk = [&](const std::string& script) {
    return run({"unshare", "--map-root-user", "--mount", "sh", "-c",
                R"(mount -t tmpfs -o size=256k none "$1" && cd "$1" && { )" + script + "; }",
                builds_of("resume").back(), folder.path()});
  };
  SKIP_UNLESS(on_small_disk("true").status == 0, "this user cannot mount a file system");
  const Outcome outcome = on_small_disk(
      R"sh("$0" step large_blocks snap; before=$(cksum snap); "$0" step large_blocks snap >/dev/null;
         test "$before" = "$(cksum snap)" && ls -A)sh");
  CHECK_THAT(outcome.err,
             contains("cannot save snapshot snap: writing failed: No space left on device"));
  CHECK(outcome.out == "snap\n");
}

}  // namespace
}  // namespace perdure::test
