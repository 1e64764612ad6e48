// `perdure replay`, run as a user runs it.

#include <nlohmann/json.hpp>
#include <perdure/compact_event.hpp>
#include <perdure/trace.hpp>

#include <cstring>
#include <filesystem>
#include <iterator>

#include "runtime/trace/events.hpp"
#include "snapshot/model/sanitizers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

Outcome replay(const std::filesystem::path& input, const Words& options = {}) {
  Words command{cli(), "replay", input};
  command.insert(command.end(), options.begin(), options.end());
  return run(command);
}

json replay_json(const std::filesystem::path& input, Words options = {}) {
  options.emplace_back("--json");
  const auto outcome = replay(input, options);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return json::parse(outcome.out);
}

/// Runs `script` with the command in $0 and `input` in $1.
Outcome in_shell(const std::string& script, const std::filesystem::path& input) {
  return run({"sh", "-c", script, cli(), input});
}

void check_fails(const Outcome& outcome, int status, const std::string& cause) {
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, contains(cause));
  CHECK(outcome.out.empty());
}

std::string compact_bytes(const std::vector<CompactEvent>& events) {
  return {reinterpret_cast<const char*>(events.data()), events.size() * sizeof(CompactEvent)};
}

/// Every byte that packing ignores is set.
std::string event48(std::uint64_t ts_ns, std::uint32_t entity, std::uint32_t latency_us,
                    std::uint16_t error_code) {
  std::string record(48, '\xff');
  std::memcpy(&record[0], &ts_ns, 8);
  std::memcpy(&record[8], &entity, 4);
  std::memcpy(&record[32], &latency_us, 4);
  std::memcpy(&record[38], &error_code, 2);
  return record;
}

std::string sha256sum(const std::filesystem::path& file) {
  return run({"sha256sum", file}).out.substr(0, 64);
}

/// Three events, in both formats.
struct SmallInput {
  SmallInput() {
    write_file(compact, compact_bytes({CompactEvent::pack(0, 0, 5, false),
                                       CompactEvent::pack(1500, 1, 7, true),
                                       CompactEvent::pack(1999, 1, 1, false)}));
    write_file(events48, event48(0, 0, 5, 0) + event48(1500, 1, 7, 256) + event48(1999, 1, 1, 0));
  }

  static constexpr auto csv_in_1000_ns =
      "window_idx,entity_id,event_count,error_count,sum_latency_us\n"
      "0,0,1,0,5\n1,0,0,0,0\n0,1,0,0,0\n1,1,2,1,8\n";

  TempDir dir;
  std::filesystem::path compact = dir / "small.compact.bin";
  std::filesystem::path events48 = dir / "small.events48.bin";
  std::filesystem::path csv = dir / "cells.csv";
};

/// Returns the new trace's directory.
std::filesystem::path record_slices(const std::filesystem::path& folder, const Words& names) {
  const TraceRecorder recorder{folder};
  for (const auto& name : names) {
    const auto outcome =
        name == "fails" ? detail::SliceOutcome::threw : detail::SliceOutcome::yielded;
    detail::record_run_slice(name, {1, 1}, detail::read_cycles(), outcome);
  }
  return recorder.path();
}

}  // namespace

TEST_CASE("the published fixtures match exactly, in both forms", "[replay]") {
  const auto folder = fixtures_dir() / "compact-events";
  SKIP_UNLESS(exists(folder), "the compact event fixtures are absent");
  const std::string name = GENERATE("canonical", "shuffled", "edge");
  const std::string form = GENERATE("compact", "events48");
  CAPTURE(name, form);
  auto expected = json::parse(read_file(folder / (name + ".json")));
  for (const auto* key : {"name", "description", "sha256"}) expected.erase(key);

  const TempDir dir;
  const auto actual = replay_json(
      folder / (name + "." + form + ".bin"),
      {"--entities", expected["n_entities"].dump(), "--windows", expected["n_windows"].dump(),
       "--window-ns", expected["window_size_ns"].dump(), "--csv", dir / "cells.csv"});
  for (const auto& [key, value] : expected.items()) CHECK(actual.at(key).dump() == value.dump());
  CHECK(read_file(dir / "cells.csv") == read_file(folder / (name + ".features.csv")));
}

TEST_CASE_METHOD(SmallInput, "both formats give the same cells and hash", "[replay]") {
  const auto report = replay_json(GENERATE(true, false) ? compact : events48,
                                  {"--window-ns", "1000", "--csv", csv});
  CHECK(read_file(csv) == csv_in_1000_ns);
  CHECK(report["compact_event_projection_hash"] == sha256sum(compact));
  CHECK(report["totals"] == json{{"error_count", 1}, {"sum_latency_us", 13}, {"empty_cells", 2}});
}

TEST_CASE_METHOD(SmallInput, "the table names the backend and what was dropped", "[replay]") {
  const auto table = replay(compact, {"--entities", "1"}).out;
  CHECK_THAT(table, contains("1 kept, 2 dropped"));
  CHECK_THAT(table, contains("2 past the last entity"));
  CHECK_THAT(table, contains("1 entity by 40 windows of 50 ns"));
  CHECK_THAT(table, contains("cpu (") && contains("1 thread), since") && contains("CUDA"));

  const auto cells = replay(compact, {"--window-ns", "1000", "--csv", "-"});
  CHECK(cells.out == csv_in_1000_ns);
  CHECK_THAT(cells.err, contains("3 kept, 0 dropped"));
}

TEST_CASE("an input of several pieces is counted and hashed whole, from a pipe too", "[replay]") {
  const TempDir dir;
  const auto file = dir / "big.compact";
  constexpr std::uint64_t copies = 2200;
  std::vector<CompactEvent> events;
  events.reserve(1001);
  for (std::uint32_t i = 0; i < 1001; ++i) events.push_back(CompactEvent::pack(i, i % 3, 2, false));
  const auto once = compact_bytes(events);
  std::string bytes;
  for (std::uint64_t copy = 0; copy < copies; ++copy) bytes += once;
  write_file(file, bytes);

  const std::string piped = R"(cat "$1" | "$0" replay /dev/stdin --format compact --json)";
  const auto from_pipe = in_shell(piped + " --entities 3 --windows 2 --window-ns 1000", file);
  const auto hash = sha256sum(file);
  for (const auto& report : {replay_json(file), json::parse(from_pipe.out)}) {
    CHECK(report["events_kept"] == 1001 * copies);
    CHECK(report["totals"]["sum_latency_us"] == 2002 * copies);
    CHECK(report["compact_event_projection_hash"] == hash);
  }
  check_fails(in_shell(piped, file), 1, "read only once");
}

TEST_CASE_METHOD(SmallInput, "an empty file has no events", "[replay]") {
  write_file(compact, "");
  CHECK(replay_json(compact)["n_events"] == 0);
  CHECK_THAT(replay(compact).out, contains("No event"));
}

TEST_CASE_METHOD(SmallInput, "a hash can be required or skipped", "[replay]") {
  CHECK(replay(events48, {"--expect-hash", sha256sum(compact)}).status == 0);
  check_fails(replay(events48, {"--expect-hash", sha256sum(events48)}), 1, sha256sum(compact));
  CHECK(replay_json(compact, {"--no-hash"}).at("window_feature_hash").is_null());
}

TEST_CASE_METHOD(SmallInput, "an id over 31 bits is never counted as another's", "[replay]") {
  write_file(events48, event48(0, 1, 5, 0) + event48(10, 0x8000'0003, 5, 0));
  check_fails(replay(events48, {"--entities", "4"}), 1, "2147483651 does not fit");

  const auto options =
      GENERATE(Words{}, Words{"--entities", "4", "--windows", "1", "--window-ns", "10"});
  const auto report = replay_json(events48, options);
  CHECK(report["events_kept"] == 1);
  CHECK(report["losses"]["entity_id_over_31_bits"] == 1);
  CHECK_THAT(replay(events48, options).out, contains("31 bits"));
}

TEST_CASE_METHOD(SmallInput, "a refusal names its cause and changes no file", "[replay]") {
  write_file(dir / "cut.compact.bin", read_file(compact).substr(0, 40));
  write_file(dir / "cut.events48.bin", read_file(events48).substr(0, 64));
  write_file(dir / "compaction.bin", read_file(compact));
  write_file(csv, "old");
  const std::string small = compact.filename();
  auto [input, options, status, cause] = GENERATE_COPY(table<std::string, Words, int, std::string>({
      {"cut.compact.bin", {}, 1, "at offset 32, has 8 of 16 bytes"},
      {"cut.events48.bin", {}, 1, "at offset 48, has 16 of 48 bytes"},
      {"compaction.bin", {}, 1, "--format"},
      {"absent", {}, 1, "No such file"},
      {".", {}, 1, "trace"},
      {".", {"--format", "compact"}, 1, "is a folder"},
      {small, {"--window-ns", "0"}, 1, "window size is 0"},
      {small, {"--windows", "0"}, 1, "at least one"},
      {small, {"--entities", "4294967295", "--windows", "4294967295"}, 1, "too large for memory"},
      {small, {"--origin-ns", "5"}, 1, "for traces"},
      {small, {"--expect-hash", std::string(64, 'A')}, 1, "mismatch"},
      {small, {"--expect-hash", ""}, 2, "64 hex digits"},
      {small, {"--expect-hash", std::string(64, 'a'), "--no-hash"}, 2, "excludes"},
      {small, {"--window-ns", "-1"}, 2, "whole number"},
      {small, {"--entities", "4294967296"}, 2, "whole number"},
      {small, {"--backend", "fpga"}, 2, "fpga"},
  }));
  CAPTURE(input, options);
  options.insert(options.end(), {"--csv", csv});
  check_fails(replay(dir / input, options), status, cause);
  CHECK(read_file(csv) == "old");
}

TEST_CASE_METHOD(SmallInput, "a lack of disk, memory or device is reported", "[replay]") {
  write_file(csv, "old");
  const std::string command = R"(exec "$0" replay "$1" )";
  check_fails(in_shell("ulimit -f 1; " + command + "--windows 9999 --csv " + csv.string(), compact),
              1, "File too large");
  CHECK(read_file(csv) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator{dir.path()}, {}) == 3);

  check_fails(in_shell(command + ">/dev/full", compact), 1, "No space left");
  // A sanitizer cannot start in so little address space.
  if (!detail::sanitized()) {
    check_fails(in_shell("ulimit -v 500000; " + command + "--windows 20000000", compact), 1,
                "too large for");
  }
  check_fails(run({cli(), "replay", compact, "--backend", "cuda"}, {"CUDA_VISIBLE_DEVICES=-1"}), 1,
              "CUDA");
}

TEST_CASE_METHOD(SmallInput, "the CSV follows links, is private and spares the input", "[replay]") {
  using std::filesystem::perms;
  write_file(csv, "old");
  permissions(csv, perms::all);
  create_symlink(csv, dir / "link");
  CHECK(replay(compact, {"--window-ns", "1000", "--csv", dir / "link"}).status == 0);
  CHECK(read_file(csv) == csv_in_1000_ns);
  CHECK(status(csv).permissions() == (perms::owner_read | perms::owner_write));

  check_fails(replay(compact, {"--csv", compact}), 1, "which is the input");
}

TEST_CASE("a trace and a folder of traces replay by coroutine name", "[replay]") {
  const TempDir dir;
  const auto folder = dir / "traces";
  const auto first = record_slices(folder, {"words", "words", "fails"});
  record_slices(folder, {"words", "=1+1"});
  CHECK(replay_json(first)["events_kept"] == 3);

  const auto report = replay_json(folder, {"--csv", dir / "cells.csv"});
  CHECK(report["n_events"] == 5);
  CHECK(report["events_kept"] == 5);
  CHECK(report["entities"][1]["name"] == "fails");
  CHECK(report["entities"][1]["error_count"] == 1);
  CHECK(report["entities"][2]["event_count"] == 3);
  CHECK_THAT(read_file(dir / "cells.csv"),
             contains(",\"words\"," + report["origin_ns"].dump() + "\n"));

  const auto again = replay(folder, {"--expect-hash", report["compact_event_projection_hash"]});
  CHECK_THAT(again.out, contains("5 run slices") && contains("\nwords "));

  const auto later = std::to_string(report["origin_ns"].get<std::uint64_t>() + 1);
  CHECK(replay_json(folder, {"--origin-ns", later})["losses"]["before_origin"] == 1);
  CHECK(replay_json(folder, {"--entity", "generation"})["n_entities"] == 1);
  CHECK(replay_json(folder, {"--event", "coroutine:resume"})["n_events"] == 0);
  check_fails(replay(folder, {"--event", "nonsense"}), 1, "coroutine:run_slice");
}

}  // namespace perdure::test
