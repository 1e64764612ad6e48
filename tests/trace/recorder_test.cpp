#include <perdure/allocation_span.hpp>
#include <perdure/coroutine.hpp>
#include <perdure/trace.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <optional>
#include <set>
#include <thread>

#include "runtime/trace/events.hpp"
#include "schema/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/no_file_space.hpp"
#include "tests/support/process.hpp"
#include "tests/support/sanitizer.hpp"
#include "tests/trace/reading.hpp"
#include "tests/trace/writer_progress.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;
using namespace detail;
using namespace std::chrono_literals;
using Fields = std::map<std::string, std::string>;
using Losses = std::map<std::string, std::uint64_t>;

void record_slice(std::string_view name = "slice", std::uint64_t generation = 1) {
  record_run_slice(name, {7, generation}, read_cycles(), SliceOutcome::yielded);
}

std::vector<ReadEvent> slices(const fs::path& path) {
  return read_events(path, "coroutine:run_slice");
}

Fields untimed_fields(const fs::path& path, std::string_view type) {
  Fields fields = read_events(path, type).at(0).fields;
  fields.erase("duration_ns");
  return fields;
}

void check_readers_agree(const fs::path& path) {
  const std::vector<std::string> ours = lines_from_perdure(path);
  const std::vector<std::string> theirs = lines_from_babeltrace(path);
  REQUIRE(ours.size() == theirs.size());
  const auto [our_line, their_line] = std::ranges::mismatch(ours, theirs);
  if (our_line != ours.end()) CHECK(*our_line == *their_line);
}

std::uint64_t unix_ns_now() { return std::chrono::system_clock::now().time_since_epoch() / 1ns; }

TEST_CASE("each of the runtime's events reads back, in babeltrace2 too", "[trace]") {
  const TempDir folder;
  std::uint64_t span_id = 0;
  int deliveries = 0;
  {
    const TraceRecorder recorder{folder / "new/traces", {.allocations = true}};
    const AllocationSink sink{[&](AllocationEvent event) { deliveries += event.producer_id == 9; }};
    AllocationSpan span{{AllocationProducer::sys_memory, 9, {0xAB, 2}},
                        {AllocationOperation::resize, 0x10, 20, 30, 8, 0x40}};
    span_id = span.operation_id();
    span.finish(0x50);
    record_run_slice("words", {0xAB, 2}, read_cycles(), SliceOutcome::threw);
    record_snapshot("words", {0xAB, 2}, read_cycles(), {4096, 12, 3}, false);
    record_resume("words", {0xAB, 3}, read_cycles(), 4096, true);
    record_escaped_block({0xAB, 3}, 0x5000, 64, 0x4010);
  }

  check_readers_agree(folder.path());
  CHECK(deliveries == 1);
  CHECK(untimed_fields(folder.path(), "coroutine:run_slice") == Fields{{"name", "words"},
                                                                       {"owner_cookie", "0xab"},
                                                                       {"generation", "2"},
                                                                       {"outcome", "threw"},
                                                                       {"failed", "1"}});
  CHECK(untimed_fields(folder.path(), "coroutine:snapshot") == Fields{{"name", "words"},
                                                                      {"owner_cookie", "0xab"},
                                                                      {"generation", "2"},
                                                                      {"bytes", "4096"},
                                                                      {"blocks_saved", "12"},
                                                                      {"blocks_left_out", "3"},
                                                                      {"failed", "0"}});
  CHECK(untimed_fields(folder.path(), "coroutine:resume") == Fields{{"name", "words"},
                                                                    {"owner_cookie", "0xab"},
                                                                    {"generation", "3"},
                                                                    {"bytes", "4096"},
                                                                    {"failed", "1"}});
  CHECK(untimed_fields(folder.path(), "coroutine:escaped_block") == Fields{{"owner_cookie", "0xab"},
                                                                           {"generation", "3"},
                                                                           {"address", "0x5000"},
                                                                           {"bytes", "64"},
                                                                           {"site", "0x4010"}});
  CHECK(untimed_fields(folder.path(), "allocation:span") ==
        Fields{{"operation_id", std::to_string(span_id)},
               {"parent_operation_id", "0"},
               {"producer_id", "9"},
               {"producer", "sys_memory"},
               {"generation", "2"},
               {"owner_cookie", "0xab"},
               {"operation", "resize"},
               {"lifecycle_disposition", "none"},
               {"lifecycle_reason", "none"},
               {"address", "0x50"},
               {"succeeded", "1"},
               {"old_address", "0x10"},
               {"old_len", "20"},
               {"len", "30"},
               {"alignment", "8"},
               {"return_address", "0x40"}});

  const Fields start = untimed_fields(folder.path(), "perdure:process_start");
  CHECK(start.at("pid") == std::to_string(getpid()));
  CHECK(start.at("executable") == fs::read_symlink("/proc/self/exe"));
  CHECK_THAT(run({"readelf", "--notes", start.at("executable")}).out,
             contains("Build ID: " + start.at("build_id") + "\n"));
  CHECK(read_events(folder.path(), "perdure:facility_used").size() == 4);
}

TEST_CASE("events have the real time, and durations the real length", "[trace]") {
  const TempDir folder;
  const std::uint64_t created = unix_ns_now();
  const TraceRecorder recorder{folder.path()};
  const std::uint64_t began = unix_ns_now();
  const std::uint64_t start_cycles = read_cycles();
  std::this_thread::sleep_for(50ms);
  const std::uint64_t slept = unix_ns_now();
  record_run_slice("timed", {}, start_cycles, SliceOutcome::yielded);
  record_run_slice("older than the trace", {}, 0, SliceOutcome::yielded);
  const std::uint64_t ended = unix_ns_now();
  while (read_events(recorder.path(), "perdure:clock_sample").size() < 3) {
    std::this_thread::sleep_for(100ms);
  }

  constexpr std::uint64_t tolerance_ns = 1'000'000;
  const auto events = slices(recorder.path());
  REQUIRE(events.size() == 2);
  CHECK(events[0].unix_ns > slept - tolerance_ns);
  CHECK(events[0].unix_ns < ended + tolerance_ns);
  CHECK(std::stoull(events[0].fields.at("duration_ns")) > 50'000'000 - tolerance_ns);
  CHECK(std::stoull(events[0].fields.at("duration_ns")) < ended - began + tolerance_ns);
  CHECK(std::stoull(events[1].fields.at("duration_ns")) < ended - created + tolerance_ns);

  const std::string seconds =
      run({"babeltrace2", "--clock-seconds", recorder.path()}).out.substr(1, 20);
  CHECK(std::stold(seconds) * 1e9 > created - tolerance_ns);
  CHECK(std::stold(seconds) * 1e9 < began + tolerance_ns);
}

TEST_CASE("coroutines leave their slices, and their spans even from the smallest stack",
          "[trace]") {
  const TempDir folder;
  auto recorder = std::make_unique<TraceRecorder>(folder.path(), TraceOptions{.allocations = true});
  const auto body = [](Yield<int>& yield, bool throws) {
    for (int i = 0; i < 1000; ++i) operator delete(operator new(333));
    yield(1);
    if (throws) throw 1;
  };
  Coroutine<int> finishes{{.name = "finishes", .stack_bytes = 16 * 1024}, body, false};
  Coroutine<int> throws{{.name = "throws"}, body, true};
  Coroutine<int> stops{{.name = "stops"}, body, false};
  const std::string cookie = concat(Hex{finishes.owner().cookie});
  while (finishes.next()) {
  }
  throws.next();
  CHECK_THROWS_AS(throws.next(), int);
  std::thread{[&] {
    stops.next();
    stops.stop();
  }}.join();
  recorder.reset();

  std::vector<std::string> outcomes;
  for (const ReadEvent& slice : slices(folder.path())) {
    outcomes.push_back(slice.fields.at("name") + ' ' + slice.fields.at("outcome"));
  }
  CHECK(outcomes == std::vector<std::string>{"finishes yielded", "finishes finished",
                                             "throws yielded", "throws threw", "stops yielded",
                                             "stops stopped"});
  CHECK(slices(folder.path()).at(0).fields.at("owner_cookie") == cookie);
  CHECK(std::ranges::count_if(
            read_events(folder.path(), "allocation:span"), [&](const ReadEvent& span) {
              return span.fields.at("owner_cookie") == cookie && span.fields.at("len") == "333";
            }) == 1000);
  check_readers_agree(folder.path());
}

TEST_CASE("a name is cut at a zero byte or at 4096 bytes", "[trace]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  record_slice({"ab\0cd", 5});
  record_slice(std::string(100'000, 'x'));
  record_slice({});
  CHECK(project(folder.path()).summary.entity_names ==
        std::vector<std::string>{"", "ab", std::string(4096, 'x')});
}

TEST_CASE("threads that have exited hand their tracefile on", "[trace]") {
  struct RecordsAtExit {
    ~RecordsAtExit() { record_slice("at exit"); }
  };
  const TempDir folder;
  std::vector<std::uint64_t> expected_ids;
  {
    const TraceRecorder recorder{folder.path()};
    for (int i = 0; i < 20; ++i) {
      std::thread{[&] {
        thread_local const RecordsAtExit last_words;
        record_slice();
        expected_ids.insert(expected_ids.end(), 2, gettid());
      }}.join();
    }
  }

  std::vector<std::uint64_t> ids;
  for (const ReadEvent& event : slices(folder.path())) ids.push_back(event.thread_id);
  CHECK(ids == expected_ids);
  std::set<std::string> names;
  std::uint64_t bytes = 0;
  for (const auto& file : fs::directory_iterator{*fs::directory_iterator{folder.path()}}) {
    names.insert(file.path().filename());
    bytes += file.file_size();
  }
  CHECK(names ==
        std::set<std::string>{"control-000000", "lost-000000", "metadata", "thread0-000000"});
  CHECK(bytes < 16 * 1024);
  check_readers_agree(folder.path());
}

TEST_CASE("recorders come and go while threads record", "[trace]") {
  const TempDir folder;
  constexpr int recorders = 8;
  {
    const auto keep_recording = [](const std::stop_token& stop) {
      for (int i = 1; !stop.stop_requested(); ++i) {
        AllocationSpan{{AllocationProducer::bump, 1}, {.len = 8}}.finish(0x10);
        record_slice();
        if (i % 64 == 0) std::this_thread::sleep_for(100us);
      }
    };
    const std::array threads{std::jthread{keep_recording}, std::jthread{keep_recording}};
    for (int i = 0; i < recorders; ++i) {
      const TraceRecorder recorder{folder.path(), {.allocations = i % 2 == 0}};
      record_slice("main");
      CHECK_NOTHROW(project(recorder.path()));
    }
  }
  CHECK_FALSE(allocations_observed());
  CHECK(read_events(folder.path(), "perdure:trace_end").size() == recorders);
  CHECK(project(folder.path()).losses.empty());
  check_readers_agree(folder.path());
}

TEST_CASE("a recorder that cannot start says why, and leaves nothing", "[trace]") {
  const TempDir folder;
  write_file(folder / "file", "kept");
  const Error not_a_folder = error_from([&] { return TraceRecorder{folder / "file"}; });
  CHECK(not_a_folder.code() == Errc::io);
  CHECK_THAT(not_a_folder.what(), contains("Not a directory"));
  CHECK(read_file(folder / "file") == "kept");

  CHECK(error_from([&] {
          const NoFileSpace full;
          return TraceRecorder{folder / "full"};
        }).code() == Errc::io);
  CHECK(fs::is_empty(folder / "full"));

  const TraceRecorder first{folder / "first"};
  CHECK(error_from([&] { return TraceRecorder{folder / "second"}; }).code() == Errc::invalid_state);
  record_slice();
  CHECK(slices(folder.path()).size() == 1);
}

TEST_CASE("the child of a fork leaves the trace alone, and may start its own", "[trace]") {
  SKIP_UNLESS(!has_tsan(), "TSan allows no new thread after a fork");
  const TempDir folder;
  std::optional<TraceRecorder> recorder{folder / "parent"};
  record_slice("before");
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    record_slice("unrecorded");
    {
      const TraceRecorder own{folder / "child"};
      recorder.reset();
      record_slice("child");
    }
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  record_slice("parent");
  recorder.reset();

  CHECK(status == 0);
  CHECK(project(folder / "parent").summary.entity_names ==
        std::vector<std::string>{"before", "parent"});
  CHECK(slices(folder / "child").at(0).thread_id == static_cast<std::uint64_t>(child));
  CHECK(slices(folder.path()).size() == 3);
}

TEST_CASE("events without room are counted, and recording goes on when there is some", "[trace]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  std::uint64_t attempts = 0;
  const auto attempt = [&] { record_slice("slice", ++attempts); };
  attempt();
  errno = EDOM;
  {
    const NoFileSpace full;
    while (attempts < 1000) attempt();
    std::thread{attempt}.join();
  }
  CHECK(errno == EDOM);
  std::uint64_t lost = 0;
  do {
    lost = recorder.events_lost();
    std::this_thread::sleep_for(20ms);
    attempt();
  } while (recorder.events_lost() != lost);

  const auto kept = slices(folder.path());
  CHECK(lost > 500);
  CHECK(kept.size() + lost == attempts);
  CHECK(kept.back().fields.at("generation") == std::to_string(attempts));
  CHECK(project(folder.path()).losses == Losses{{"discarded_by_recorder", lost}});
  CHECK(discarded_by_babeltrace(folder.path()) == lost);
}

TEST_CASE("a disk that really fills does not stop the process", "[trace]") {
  const TempDir folder;
  const auto on_small_disk = [&](const std::string& script) {
    return run({"unshare", "--map-root-user", "--mount", "sh", "-ec",
                "cd \"$0\"; mount -t tmpfs -o size=300k none disk; " + script, folder.path(),
                TRACE_WRITER});
  };
  fs::create_directory(folder / "disk");
  SKIP_UNLESS(on_small_disk("true").status == 0, "this user cannot mount a private tmpfs");

  write_file(folder / "progress", std::string(sizeof(WriterProgress), '\0'));
  const Outcome outcome = on_small_disk("\"$1\" disk progress 1000; cp -r disk copy");
  REQUIRE(outcome.status == 0);
  const std::uint64_t lost = std::stoull(outcome.out);
  const Projected projected = project(folder / "copy");
  CHECK(lost > 2000);
  CHECK(projected.events.size() + lost == 3000);
  CHECK(projected.losses == Losses{{"discarded_by_recorder", lost}});
  CHECK(discarded_by_babeltrace(folder / "copy") == lost);
}

}  // namespace
}  // namespace perdure::test
