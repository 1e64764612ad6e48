#include <perdure/allocation_span.hpp>
#include <perdure/trace.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <sstream>

#include "runtime/trace/events.hpp"
#include "schema/base/text.hpp"
#include "schema/trace_packet.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/trace/reading.hpp"
#include "tests/trace/request_traces.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;
using namespace detail;
using Names = std::vector<std::string>;
using Events = std::vector<CompactEvent>;
using Losses = std::map<std::string, std::uint64_t>;

void replace_text(const fs::path& file, const std::string& from, const std::string& to) {
  std::string content = read_file(file);
  write_file(file, content.replace(content.find(from), from.size(), to));
}

TEST_CASE("time follows the clock samples, and never goes back", "[trace]") {
  const TempDir folder;
  // Half a nanosecond a cycle, then two, then the system's clock steps back.
  write_trace(folder.path(), 1, {{1000, 5000}, {2000, 5500}, {3000, 7500}, {4000, 6000}},
              {{{500}, {1000}, {1400}, {2000}, {2250}, {3500}, {4100}, {4050}}});
  std::vector<std::uint64_t> times;
  for (const ReadEvent& event : read_events(folder.path(), "web:request"))
    times.push_back(event.unix_ns);
  CHECK(times == std::vector<std::uint64_t>{5000, 5000, 5200, 5500, 6000, 7500, 7600, 7600});
}

TEST_CASE("traces merge by real time, wherever they lie", "[trace]") {
  const TempDir folder;
  write_trace(folder / "z", 1, {{100, 1000}},
              {{{110, "b", 0, 1}, {150, "a", 0, 5, 3}}, {{130, "c", 0, 3}}});
  write_trace(folder / "deep/er/a", 2, {{9000, 1000}}, {{{9020, "a", 0, 2}, {9030, "b", 0, 4}}});
  write_trace(folder / ".hidden/a", 3, {{1, 1}}, {{{1}}});

  const Projected projected = project(folder.path(), requests_by("route"));
  CHECK(projected.summary.entity_names == Names{"a", "b", "c"});
  CHECK(projected.summary.origin_ns == 1010);
  CHECK(projected.events ==
        Events{CompactEvent::pack(0, 1, 1, false), CompactEvent::pack(10, 0, 2, false),
               CompactEvent::pack(20, 2, 3, false), CompactEvent::pack(20, 1, 4, false),
               CompactEvent::pack(40, 0, 5, true)});
  CHECK(projected.extent.n_entities == 3);
  CHECK(projected.extent.last_ts_ns == 40);
  CHECK(projected.losses.empty());

  fs::rename(folder / "z", folder / "a");
  CHECK(project(folder.path(), requests_by("route")).events == projected.events);
}

TEST_CASE("many tracefiles, segments and batches merge like a sort", "[trace]") {
  std::mt19937 random{1};
  std::vector<std::vector<Request>> threads(5);
  Events expected;
  for (std::uint32_t i = 0; i < 70'000; ++i) {
    const auto shard = static_cast<std::int16_t>(random() % 8);
    threads[random() % threads.size()].push_back({1 + i, "/", shard, i});
    expected.push_back(CompactEvent::pack(i, shard, i, false));
  }
  const TempDir folder;
  write_trace(folder.path(), 1, {{1, 1000}}, threads);
  CHECK((project(folder.path(), requests_by("shard")).events == expected));

  fs::remove(folder / "thread0-000001");
  CHECK(project(folder.path(), requests_by("shard")).losses == Losses{{"packets_missing", 1}});
}

TEST_CASE("events of one nanosecond keep the order of their tracefiles", "[trace]") {
  std::mt19937 random{2};
  std::vector<std::vector<Request>> threads(3);
  std::int64_t count = 0;
  for (std::uint64_t cycles = 1; cycles < 1200; cycles += 100) {
    for (auto& requests : threads) {
      for (auto left = random() % 3000; left > 0; --left)
        requests.push_back({cycles, "/", 0, count++});
    }
  }
  const TempDir folder;
  write_trace(folder.path(), 1, {{1, 1000}}, threads);
  const replay::TraceSet traces{folder.path()};
  const auto types = traces.event_types("web:request");
  const auto serial = types.at(0)->field("took_us");
  using Timed = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
  const auto read_into = [&](Timed& events, std::optional<std::string> tracefile) {
    replay::Reader reader{traces, {.types = types, .tracefile = std::move(tracefile)}};
    while (const auto* event = reader.next()) {
      events.emplace_back(event->unix_ns(), (*event)[serial].as_uint());
    }
  };

  // The writer may move a time on where a packet starts, so the times are taken from each file.
  Timed expected;
  for (const char* name : {"thread0", "thread1", "thread2"}) read_into(expected, name);
  std::ranges::stable_sort(expected, {}, &Timed::value_type::first);
  Timed merged;
  read_into(merged, std::nullopt);
  CHECK(std::ssize(merged) == count);
  CHECK((merged == expected));
}

TEST_CASE("a name is one entity at every length, whatever follows it", "[trace]") {
  Names routes;
  for (std::size_t length = 0; length < 20; ++length) routes.emplace_back(length, '\xFF');
  std::vector<Request> requests;
  Events expected;
  for (std::uint32_t i = 0; i < 3 * routes.size(); ++i) {
    requests.push_back({1 + i, routes[i % routes.size()], static_cast<std::int16_t>(i), i});
    expected.push_back(CompactEvent::pack(i, i % routes.size(), i, false));
  }
  const TempDir folder;
  write_trace(folder.path(), 1, {{1, 1000}}, {requests});
  CHECK((project(folder.path(), requests_by("route")).events == expected));
}

TEST_CASE("entities stay apart when there are many, and alike at both ends", "[trace]") {
  Names routes;
  for (int i = 10'000; i < 13'000; ++i) routes.push_back(concat("/api/v1/users/", i, "/settings"));
  std::mt19937 random{3};
  std::vector<Request> requests;
  Events expected;
  for (std::uint32_t i = 0; i < 3 * routes.size(); ++i) {
    const auto entity = static_cast<std::int16_t>(i < routes.size() ? i : random() % routes.size());
    requests.push_back({1 + i, routes[entity], entity});
    expected.push_back(CompactEvent::pack(i, entity, 0, false));
  }
  const TempDir folder;
  write_trace(folder.path(), 1, {{1, 1000}}, {requests});
  CHECK((project(folder.path(), requests_by("route")).events == expected));
  CHECK((project(folder.path(), requests_by("shard")).events == expected));
}

TEST_CASE("what a compact event cannot hold is counted, and not wrapped", "[trace]") {
  const TempDir folder;
  write_trace(folder.path(), 1, {{1, 1}},
              {{{5, "/", 9},
                {10, "/", 10, -1},
                {11, "/", -2, 1LL << 32},
                {12, "/", 9, 0xFFFFFFFF},
                {13, "/", -300}}});
  const Projected projected = project(folder.path(), requests_by("shard", 10));
  CHECK(projected.summary.entity_names == Names{"-300", "-2", "9", "10"});
  CHECK(projected.events == Events{{0, 3, 0}, {1, 1, 0xFFFFFFFF}, {2, 2, 0xFFFFFFFF}, {3, 0, 0}});
  CHECK(projected.losses ==
        Losses{{"before_origin", 1}, {"latency_negative", 1}, {"latency_too_large", 1}});
  CHECK(lines_from_perdure(folder.path()) == lines_from_babeltrace(folder.path()));
  CHECK(project(folder.path(), {"web:request", "", "", "", {}}).summary.entity_names ==
        Names{"web:request"});
}

TEST_CASE("a wrong event or field is told what there is", "[trace]") {
  const TempDir folder;
  write_trace(folder.path(), 1, {{1, 1}}, {});
  const auto [options, message] = GENERATE(table<ProjectionOptions, std::string>({
      {{"web:reply", "", "", "", {}}, "they have: perdure:clock_sample, web:request"},
      {{"web:request", "host", "", "", {}}, "its fields are: route, shard, user, took_us, status"},
      {{"web:request", "", "user", "", {}}, "`user` of web:request is a string"},
  }));
  const Error error = error_from([&, options = options] { project(folder.path(), options); });
  CHECK(error.code() == Errc::invalid_argument);
  CHECK_THAT(error.what(), contains(message));
}

TEST_CASE("run slices go by name, and allocation spans by owner", "[trace]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path(), {.allocations = true}};
  CHECK(project(folder.path()).extent.n_entities == 0);
  record_run_slice("sort", {1, 1}, 0, SliceOutcome::threw);
  record_run_slice("index", {2, 1}, 0, SliceOutcome::stopped);
  AllocationSpan{{AllocationProducer::pool, 1, {0xFFFF'FFFF'0000'0001, 1}}, {.len = 8}}.finish(
      0x10);
  AllocationSpan{{AllocationProducer::pool, 1, {1, 1}}, {.len = 8}}.finish(0, false);

  const Projected slices = project(folder.path());
  const double duration_ns =
      std::stod(read_events(folder.path(), "coroutine:run_slice").at(0).fields.at("duration_ns"));
  CHECK(slices.summary.entity_names == Names{"index", "sort"});
  CHECK(slices.events.at(0) == CompactEvent::pack(0, 1, std::lround(duration_ns / 1000), true));
  CHECK_FALSE(slices.events.at(1).is_error());
  CHECK(project(folder.path(), {"", "outcome", "", "", {}}).summary.entity_names ==
        Names{"threw", "stopped"});

  const Projected spans = project(folder.path(), {"allocation:span", "", "", "", {}});
  CHECK(spans.summary.entity_names == Names{"0x1", "0xffffffff00000001"});
  CHECK(spans.events.at(0).entity_and_error == 1);
  CHECK(spans.events.at(1).entity_and_error == 0x8000'0000);
}

TEST_CASE("an unreadable trace is refused, with the file and the offset", "[trace]") {
  const TempDir folder;
  fs::path trace;
  {
    const TraceRecorder recorder{folder.path()};
    record_run_slice("words", {1, 1}, 0, SliceOutcome::yielded);
    trace = recorder.path();
  }
  const fs::path metadata = trace / "metadata";
  const fs::path thread = trace / "thread0-000000";
  constexpr std::size_t packet = sizeof(PacketHeader);
  constexpr std::size_t event = 2 * packet;

  struct Damage {
    std::function<void()> apply;
    Errc code;
    std::string message;
  };
  const std::vector<Damage> damages{
      {[&] { fs::remove(metadata); }, Errc::unrecognized, "`metadata` file"},
      {[&] { fs::remove_all(folder.path()); }, Errc::io, "No such file"},
      {[&] { write_file(metadata, ""); }, Errc::unrecognized,
       "metadata\" at offset 0: it is empty"},
      {[&] { write_file(metadata, "name: x"); }, Errc::unrecognized, "not CTF"},
      {[&] { write_file(metadata, "\x57\x1D\xD1\x75 packets"); }, Errc::truncated,
       "it ends in a packet"},
      {[&] { replace_text(metadata, "version = 2", "version = 3"); }, Errc::unsupported,
       "version 3"},
      {[&] { replace_text(metadata, "version = 2", "version = 1"); }, Errc::unsupported,
       "version 1"},
      {[&] { fs::resize_file(metadata, 1500); }, Errc::truncated, "metadata\" at offset"},
      {[&] { replace_text(metadata, "u16 id", "u32 id"); }, Errc::corrupt,
       "not one that perdure writes"},
      {[&] { replace_text(metadata, "_outcome", "_outcomb"); }, Errc::corrupt, "checksum"},
      {[&] { fs::remove(trace / "control-000000"); }, Errc::corrupt, "control tracefile"},
      {[&] { fs::resize_file(thread, 0); }, Errc::truncated, "000000\" at offset 0"},
      {[&] { fs::resize_file(thread, event + 8); }, Errc::truncated, "000000\" at offset 88"},
      {[&] { overwrite(thread, packet, 0); }, Errc::corrupt, "offset 88: no packet"},
      {[&] { overwrite(thread, packet + offsetof(PacketHeader, trace), 0); }, Errc::corrupt,
       "offset 88: the packet is from"},
      {[&] { overwrite(thread, packet + offsetof(PacketHeader, packet_bits), 0); }, Errc::corrupt,
       "offset 88: a packet of 0 bits"},
      {[&] { overwrite(thread, packet + offsetof(PacketHeader, content_bits), (packet + 41) * 8); },
       Errc::corrupt, "offset 176: the event is cut"},
      {[&] { overwrite(thread, event, 999, 2); }, Errc::corrupt,
       "offset 176: the metadata has no event type"},
      {[&] { overwrite(thread, event + 2, 1); }, Errc::corrupt, "offset 176: the event's time"},
      {[&] { overwrite(thread, event + 2, ~0ULL); }, Errc::corrupt, "offset 176: the event's time"},
      {[&] { overwrite(thread, packet + offsetof(PacketHeader, begin_cycles), 1); }, Errc::corrupt,
       "offset 88: the packet begins before"},
      {[&] { fs::copy(thread, trace / "copy"); }, Errc::corrupt, "the same packet"},
      {[&] { fs::copy(trace, folder / "copy"); }, Errc::invalid_argument, "count twice"},
  };
  const Damage& damage = damages.at(GENERATE_COPY(range(std::size_t{0}, damages.size())));
  CAPTURE(damage.message);
  damage.apply();
  const Error error = error_from([&] { project(folder.path()); });
  CHECK(error.code() == damage.code);
  CHECK_THAT(error.what(), contains(damage.message));
}

TEST_CASE("random damage gives an Error, or events within the stated extent", "[trace]") {
  const TempDir folder;
  write_trace(folder.path(), 1, {{10, 1000}, {20, 3000}},
              {{{11, "a"}, {15, "bb", 2, 7}, {25, "", -1, 9, 1}}});
  std::mt19937 random{2};
  int refused = 0;
  for (int round = 0; round < 1500; ++round) {
    const fs::path file =
        folder / std::array{"metadata", "control-000000", "thread0-000000"}[round % 3];
    const std::string sound = read_file(file);
    std::string damaged = sound;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    if (round % 10 == 0) damaged.resize(random() % damaged.size());
    write_file(file, damaged);
    try {
      const Projected projected = project(folder.path(), requests_by("route"));
      for (const CompactEvent& event : projected.events) {
        CAPTURE(round);
        REQUIRE(event.entity() < projected.extent.n_entities);
        REQUIRE(event.ts_ns <= projected.extent.last_ts_ns);
      }
    } catch (const Error&) {
      ++refused;
    }
    write_file(file, sound);
  }
  CHECK(refused > 750);
}

TEST_CASE("the format page's example is the run slice that it says", "[trace]") {
  const std::string page = read_file(source_dir() / "docs/trace-format.md");
  std::istringstream hex{page.substr(page.find("```hex\n") + 7)};
  std::string bytes;
  for (unsigned byte = 0; hex >> std::hex >> byte;) bytes += static_cast<char>(byte);

  const TempDir folder;
  const fs::path trace = TraceRecorder{folder.path()}.path();
  const std::size_t content_bytes = sizeof(PacketHeader) + bytes.size();
  PacketHeader header{.tracefile = first_thread_tracefile,
                      .end_cycles = 1'000'000,
                      .content_bits = 8 * content_bytes,
                      .packet_bits = 8 * 256};
  std::memcpy(&header.trace, &read_file(trace / "control-000000").at(4), sizeof header.trace);
  bytes.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
  bytes.resize(256);
  write_file(trace / "thread0-000000", bytes);

  const replay::TraceSet traces{folder.path()};
  replay::Reader reader{traces, {.tracefile = "thread0"}};
  const replay::Event& event = *reader.next();
  CHECK(event.cycles() == 1'000'000);
  CHECK(event.cpu() == 3);
  CHECK(
      event.fields().text() ==
      R"({owner_cookie=0xab, generation=2, duration_ns=1500, outcome=finished, failed=0, name="words"})");
}

}  // namespace
}  // namespace perdure::test
