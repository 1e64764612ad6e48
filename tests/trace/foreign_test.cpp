// CTF from another producer, with what perdure never writes: bit fields, variants, ranges,
// contexts.

#include <perdure/trace_reader.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "schema/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/trace/reading.hpp"

namespace perdure::test {
namespace {

constexpr std::string_view sensor_metadata = R"(/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = le;
        packet.header := struct { u32 magic; u32 stream_instance_id; }; };
env { tracer_name = "sensor"; };
clock { name = c; freq = 1000; offset_s = 100; };
typealias integer { size = 64; map = clock.c.value; } := stamp;
stream {
  packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u32 content_size;
                             u32 packet_size; u32 events_discarded; u32 cpu_id; };
  event.header := struct { u8 id; stamp timestamp; };
  event.context := struct { string procname; };
};
event { name = "reading"; id = 0; fields := struct {
  integer { size = 3; align = 1; signed = true; } trend;
  enum : integer { size = 5; align = 1; } { low = 0 ... 9, high = 10 ... 31 } level;
  variant <level> { u8 low; string high; } detail;
  u64 device;
  u8 count;
  u8 samples[count];
  floating_point { exp_dig = 8; mant_dig = 24; align = 8; } took_us;
}; };
)";

template <class Number>
std::string raw(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string sensor_reading(std::uint64_t ms, bool high, float took_us) {
  using namespace std::string_literals;
  return '\0' + raw(ms) + "pump\0"s + (high ? "\xA7hot\0"s : "\x12\x09"s) +
         raw(~std::uint64_t{0} - ms % 2) + (high ? "\2\5\6"s : "\0"s) + raw(took_us);
}

constexpr std::uint32_t sensor_packet_bytes = 128;

/// A low reading at `ms`, and a high one a millisecond later.
std::string sensor_packet(std::uint32_t cpu, std::uint64_t ms, std::uint32_t discarded = 0,
                          std::array<float, 2> took_us = {1.5, 7}) {
  const std::string events =
      sensor_reading(ms, false, took_us[0]) + sensor_reading(ms + 1, true, took_us[1]);
  std::string packet = raw(0xC1FC1FC1) + raw(cpu) + raw(ms) + raw(ms + 1) +
                       raw<std::uint32_t>(8 * (40 + events.size())) + raw(8 * sensor_packet_bytes) +
                       raw(discarded) + raw(cpu) + events;
  packet.resize(sensor_packet_bytes);
  return packet;
}

struct SensorTrace {
  SensorTrace() {
    write_file(folder / "metadata", sensor_metadata);
    write_file(folder / "cpu0",
               sensor_packet(0, 0) + sensor_packet(0, 20) + sensor_packet(0, 40, 5));
    write_file(folder / "cpu1", sensor_packet(1, 10));
  }

  /// The milliseconds of the events, and the damage.
  [[nodiscard]] std::pair<std::vector<std::uint64_t>, std::string> read() const {
    const replay::TraceSet traces{folder.path()};
    replay::Reader reader{traces, {.defer_damage = true}};
    std::vector<std::uint64_t> times;
    while (const auto* event = reader.next())
      times.push_back(event->unix_ns() / 1'000'000 - 100'000);
    return {times, reader.damage().value_or(Error{Errc::io, ""}).what()};
  }

  TempDir folder;
};

TEST_CASE_METHOD(SensorTrace, "another producer's types, contexts and losses are read", "[trace]") {
  CHECK(read().first == std::vector<std::uint64_t>{0, 1, 10, 11, 20, 21, 40, 41});
  const replay::TraceSet traces{folder.path()};
  CHECK(traces.traces()[0]->producer == "sensor");
  CHECK(traces.losses().text() == "5 events were lost while recording");

  const replay::Field high = traces.event_types("reading")[0]->field("detail.high");
  const replay::Field second = traces.event_types("reading")[0]->field("samples[1]");
  replay::Reader reader{traces};
  reader.seek(100'010'000'000);
  const replay::Event* event = reader.next();
  CHECK(event->tracefile().name == "cpu1");
  CHECK(event->cpu() == 1);
  CHECK(event->fields().text() ==
        "{trend=2, level=low, detail={low=9}, device=18446744073709551615, count=0, samples=[], "
        "took_us=1.5, context={procname=\"pump\"}}");
  CHECK_FALSE(event->find(high));
  CHECK_FALSE(event->find(second));

  event = reader.next();
  CHECK((*event)[high].as_string() == "hot");
  CHECK((*event)[second].as_uint() == 6);
  CHECK((*event)[event->type().field("trend")].as_int() == -1);
}

TEST_CASE_METHOD(SensorTrace, "entities are strings, enums or 64-bit integers", "[trace]") {
  const auto names = [&](const char* entity) {
    return project(folder.path(), {"reading", entity, "", "", {}}).summary.entity_names;
  };
  using Texts = std::vector<std::string>;
  CHECK(names("context.procname") == Texts{"pump"});
  CHECK(names("level") == Texts{"low", "high"});
  CHECK(names("device") == Texts{"18446744073709551614", "18446744073709551615"});
  CHECK(project(folder.path(), {"reading", "detail.high", "", "", {}}).losses.at("field_missing") ==
        4);
}

TEST_CASE_METHOD(SensorTrace, "real latencies are rounded, and odd ones counted", "[trace]") {
  write_file(folder / "cpu0",
             sensor_packet(0, 0, 0, {-3, 1e20F}) + sensor_packet(0, 2, 0, {NAN, 0}));
  const Projected projected = project(folder.path(), {"reading", "", "took_us", "", {}});
  std::vector<std::uint32_t> latencies(projected.events.size());
  std::ranges::transform(projected.events, latencies.begin(), &CompactEvent::latency_us);
  CHECK(latencies == std::vector<std::uint32_t>{0, 0xFFFFFFFF, 0, 2, 7});
  CHECK(projected.losses == decltype(projected.losses){{"field_missing", 1},
                                                       {"latency_negative", 1},
                                                       {"latency_too_large", 1}});
}

TEST_CASE_METHOD(SensorTrace, "another producer's damaged packet costs only itself", "[trace]") {
  std::string bytes = read_file(folder / "cpu0");
  std::vector<std::uint64_t> expected{0, 1, 10, 11, 40, 41};
  std::string place = "cpu0\" at offset 128";
  SECTION("an unknown event") { bytes[sensor_packet_bytes + 40] = 9; }
  SECTION("a size of 0, on which the library takes all the memory it can get") {
    bytes = bytes.substr(sensor_packet_bytes, sensor_packet_bytes).replace(24, 8, 8, '\0');
    write_file(folder / "cpu2", bytes);
    bytes = sensor_packet(0, 0) + sensor_packet(0, 40);
    place = "cpu2\" at offset 0";
  }
  SECTION("a cut file") {
    bytes.resize(sensor_packet_bytes + 50);
    expected.resize(4);
  }
  write_file(folder / "cpu0", bytes);
  const auto [times, damage] = read();
  CHECK(times == expected);
  CHECK_THAT(damage, contains(place));
}

}  // namespace
}  // namespace perdure::test
