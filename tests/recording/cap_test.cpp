#include <perdure/trace.hpp>

#include <chrono>
#include <latch>
#include <thread>

#include "tests/recording/recorded.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;

constexpr TraceOptions capped{.max_bytes = 1 << 20};

/// The facility's events run up to `last` with no gap, in both readers. Returns how many there are.
std::size_t check_newest_kept(const fs::path& folder, const std::string& name, std::uint64_t last) {
  const Numbers kept = field_values(folder, name + ":numbered", "number");
  REQUIRE(!kept.empty());
  CHECK(kept == numbers_from(kept.front(), last));
  CHECK(printed_by_babeltrace(folder, name + ':').size() == kept.size());
  return kept.size();
}

TEST_CASE("a capped trace keeps its newest events, and never outgrows the cap", "[recording]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path(), capped};
  for (std::uint64_t last = 50; last <= 5000; last += 50) {
    record_numbered("capped", last - 49, last);
    REQUIRE(bytes_in_folder(folder.path()) <= capped.max_bytes);
  }
  CHECK(check_newest_kept(folder.path(), "capped", 5000) > 800);
  const replay::Losses losses = replay::TraceSet{folder.path()}.losses();
  CHECK(losses.packets_missing > 0);
  CHECK(losses.events_discarded == 0);
}

TEST_CASE("the cap drops control segments, but none that describes a facility", "[recording]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path(), capped};
  const std::string name(255, 's');
  const TraceFacility<Numbered> busy{name, "numbered"};
  const auto fill_control_tracefile = [&] {
    for (int i = 0; i <= 5000; ++i) switch_trace_facility(name, i % 2 == 0);
  };
  fill_control_tracefile();
  const TraceFacility<Numbered> late{"between", "numbered"};
  fill_control_tracefile();
  late.record(Numbered{1});

  CHECK(bytes_in_folder(folder.path()) <= capped.max_bytes);
  CHECK(printed_by_perdure(folder.path(), "perdure:process_start").size() == 1);
  const Lines used = printed_by_perdure(folder.path(), "perdure:facility_used");
  CHECK_THAT(used.back(), contains("between"));
  check_newest_kept(folder.path(), "between", 1);
}

TEST_CASE("events that the cap has no room for are counted", "[recording]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path(), capped};
  constexpr int thread_count = 80;
  {
    // Each holds a segment of 16 KiB, until all have recorded.
    std::latch recorded{thread_count};
    std::vector<std::jthread> threads(thread_count);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        record_numbered("crowded", 1, 1);
        recorded.arrive_and_wait();
      }};
    }
  }
  CHECK(bytes_in_folder(folder.path()) <= capped.max_bytes);
  const std::uint64_t lost = replay::TraceSet{folder.path()}.losses().events_discarded;
  CHECK(lost >= thread_count - 64);
  CHECK(field_values(folder.path(), "crowded:*", "number").size() + lost == thread_count);
}

TEST_CASE("the cap takes the oldest ended trace first, and a trace's oldest events",
          "[recording]") {
  const TempDir folder;
  const auto run_of = [&](const std::string& name, std::uint64_t events) {
    // The times of files advance in ticks.
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    const TraceRecorder recorder{folder.path(), capped};
    record_numbered(name, 1, events);
    CHECK(bytes_in_folder(folder.path()) <= capped.max_bytes);
    return recorder.path();
  };
  const fs::path first = run_of("first", 300);
  run_of("second", 300);
  CHECK(check_newest_kept(folder.path(), "first", 300) == 300);

  run_of("third", 350);
  CHECK(check_newest_kept(folder.path(), "first", 300) < 300);
  CHECK(check_newest_kept(folder.path(), "second", 300) == 300);

  run_of("fourth", 350);
  CHECK_FALSE(fs::exists(first));
  CHECK(check_newest_kept(folder.path(), "third", 350) == 350);
}

TEST_CASE("the cap leaves running traces, and files that are not a recorder's", "[recording]") {
  const TempDir folder;
  const fs::path traces = folder / "traces";
  const auto ended_trace = [&] {
    const TraceRecorder recorder{traces};
    record_numbered("ended", 1, 100);
    return recorder.path();
  };
  write_file(folder / "progress", std::string(4096, '\0'));
  Process running{{TRACE_WRITER, traces, folder / "progress", "100", "0"}};
  while (read_file(folder / "progress")[0] == 0) std::this_thread::yield();
  const fs::path live = fs::directory_iterator { traces } -> path();

  const fs::path annotated = ended_trace();
  write_file(annotated / "thread0-000000.txt", "notes");
  fs::rename(ended_trace(), traces / "incident");
  const fs::path linked = ended_trace();
  fs::rename(linked, folder / "elsewhere");
  fs::create_directory_symlink(folder / "elsewhere", linked);
  const fs::path older_format = ended_trace();
  std::string metadata = read_file(older_format / "metadata");
  write_file(older_format / "metadata",
             metadata.replace(metadata.find("version = 2"), 11, "version = 1"));

  const auto fill_the_cap = [&] {
    const TraceRecorder recorder{traces, capped};
    record_numbered("filling", 1, 2000);
  };
  fill_the_cap();
  for (const fs::path& kept : {live, traces / "incident", linked, older_format}) {
    CHECK(fs::exists(kept / "thread0-000000"));
  }
  CHECK(bytes_in_folder(annotated) == 5);

  running.kill();
  fill_the_cap();
  CHECK_FALSE(fs::exists(live));
}

TEST_CASE("a cap below 1 MiB is refused", "[recording]") {
  const TempDir folder;
  const Error error = error_from([&] { return TraceRecorder{folder.path(), {.max_bytes = 100}}; });
  CHECK(error.code() == Errc::invalid_argument);
  CHECK_THAT(error.what(), contains("at least 1048576"));
}

}  // namespace
}  // namespace perdure::test
