// The public reader on long traces: seeking, memory, and going on after damage.

#include <malloc.h>
#include <perdure/trace_reader.hpp>

#include <cstring>
#include <numeric>
#include <random>

#include "schema/base/text.hpp"
#include "schema/trace_packet.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/trace/request_traces.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;
using namespace detail;

/// Request number n is at Unix time n + 1,000, and took n us. They alternate between two threads.
void write_numbered_requests(const fs::path& path, std::uint32_t count) {
  std::vector<std::vector<Request>> threads(2);
  for (std::uint32_t i = 0; i < count; ++i) threads[i % 2].push_back({1 + i, "/", 0, i});
  write_trace(path, 1, {{1, 1000}}, threads);
}

std::vector<std::uint64_t> numbers_from(replay::Reader& reader) {
  std::vector<std::uint64_t> numbers;
  while (const replay::Event* event = reader.next()) {
    if (const auto took = event->type().find_field("took_us")) {
      numbers.push_back((*event)[*took].as_uint());
    }
  }
  return numbers;
}

std::vector<std::uint64_t> numbers_between(std::uint64_t first, std::uint64_t end) {
  std::vector<std::uint64_t> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

TEST_CASE("a seek lands on the first event of its time, forwards or back", "[trace]") {
  const TempDir folder;
  write_numbered_requests(folder.path(), 30'000);
  const replay::TraceSet traces{folder.path()};
  replay::Reader reader{traces, {.from_ns = 1005, .types = traces.event_types("web:*")}};
  std::mt19937 random{5};
  for (int round = 0; round < 200; ++round) {
    const std::uint64_t time = 1005 + random() % 29'990;
    reader.seek(time);
    REQUIRE(reader.next()->unix_ns() == time);
    REQUIRE(reader.next()->unix_ns() == time + 1);
  }
  reader.seek(31'000);
  CHECK(reader.next() == nullptr);
  reader.seek(0);
  CHECK(reader.next()->unix_ns() == 1005);
}

TEST_CASE("a range of time is read without the packets before and after it", "[trace]") {
  const TempDir folder;
  write_numbered_requests(folder.path(), 60'000);
  // Spoil each request that is not near the range.
  for (const auto& entry : fs::directory_iterator{folder.path()}) {
    std::string bytes = read_file(entry);
    for (auto at = bytes.find("ann"); at != bytes.npos; at = bytes.find("ann", at + 1)) {
      std::uint64_t number = 0;
      std::memcpy(&number, &bytes[at + 4], sizeof number);
      if (number < 25'000 || number > 45'000) bytes[at - 4 - sizeof(EventHeader)] = 77;
    }
    write_file(entry, bytes);
  }
  const replay::TraceSet traces{folder.path()};
  replay::Reader range{traces, {.from_ns = 36'000, .to_ns = 36'100}};
  CHECK(numbers_from(range) == numbers_between(35'000, 35'100));
  replay::Reader all{traces};
  CHECK_THAT(error_from([&] { numbers_from(all); }).what(), contains("there is more damage"));
}

TEST_CASE("damage costs the rest of one packet, and is reported at the end", "[trace]") {
  const TempDir folder;
  write_numbered_requests(folder.path(), 30'000);
  const fs::path file = folder / "thread0-000004";
  const std::string bytes = read_file(file);
  const auto number_at = [&](std::size_t offset) {
    std::uint64_t number = 0;
    std::memcpy(&number, &bytes.at(offset), sizeof number);
    return number;
  };
  constexpr std::size_t event_bytes = 29;
  const auto request_in = [&](std::size_t packet, std::size_t index) {
    return number_at(packet + sizeof(PacketHeader) + index * event_bytes + 20);
  };
  const std::size_t second_packet = number_at(offsetof(PacketHeader, packet_bits)) / 8;
  const std::size_t fourth_event = sizeof(PacketHeader) + 3 * event_bytes;

  std::uint64_t first_lost = request_in(0, 3);
  std::uint64_t next_kept = request_in(second_packet, 0);
  std::size_t offset = fourth_event;
  SECTION("an event") { overwrite(file, fourth_event, 999, 2); }
  SECTION("a packet's header") {
    overwrite(file, offsetof(PacketHeader, packet_bits), 0);
    first_lost = request_in(0, 0);
    offset = 0;
  }
  SECTION("a cut in the last file") {
    fs::resize_file(file, fourth_event + 20);
    next_kept = 30'000;
  }

  std::vector<std::uint64_t> expected = numbers_between(0, 30'000);
  std::erase_if(expected, [&](auto n) { return n % 2 == 0 && n >= first_lost && n < next_kept; });
  const replay::TraceSet traces{folder.path()};
  replay::Reader reader{traces, {.defer_damage = true}};
  CHECK((numbers_from(reader) == expected));
  CHECK_THAT(error_from([&] { reader.check_damage(); }).what(),
             contains(concat(file, " at offset ", offset, ':')));
}

TEST_CASE("an unreadable trace does not hide the others", "[trace]") {
  const TempDir folder;
  write_numbered_requests(folder / "sound", 10);
  write_trace(folder / "torn", 2, {{1, 1}}, {});
  fs::resize_file(folder / "torn/metadata", 500);
  const replay::TraceSet traces{folder.path()};
  replay::Reader reader{traces, {.defer_damage = true}};
  CHECK(numbers_from(reader) == numbers_between(0, 10));
  CHECK_THAT(error_from([&] { reader.check_damage(); }).what(), contains("torn/metadata"));
}

TEST_CASE("reading and projecting a long trace take little memory", "[trace]") {
  const TempDir folder;
  constexpr std::uint32_t count = 800'000;
  std::vector<CompactEvent> expected;
  {
    std::vector<Request> requests;
    std::uint64_t cycles = 1;
    for (std::uint32_t i = 0; i < count; ++i, cycles += 20 + (i % 7 == 0 ? 1ULL << i % 32 : 0)) {
      const std::uint32_t took_us = 1U << i % 32;
      requests.push_back({cycles, "/", static_cast<std::int16_t>(2 - i % 3), took_us, i % 5 == 0});
      expected.push_back(CompactEvent::pack(cycles - 1, 2 - i % 3, took_us, i % 5 == 0));
    }
    write_trace(folder.path(), 1, {{1, 1000}}, {requests});
  }
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = heap_bytes();
  std::size_t most = before;
  std::uint64_t share = 0;
  const auto source = open_trace_source(folder.path(), requests_by("shard"),
                                        [&](std::uint64_t done, std::uint64_t total) {
                                          most = std::max(most, heap_bytes());
                                          share = 100 * done / total;
                                        });
  auto next = expected.begin();
  source->read([&](std::span<const CompactEvent> batch) {
    most = std::max(most, heap_bytes());
    REQUIRE(std::mismatch(batch.begin(), batch.end(), next).first - batch.begin() ==
            std::ssize(batch));
    next += std::ssize(batch);
  });
  CHECK(next == expected.end());
  CHECK(share == 100);
  CHECK(most - before < 8 << 20);  // The trace has 23 MB, and its compact events 13 MB.
}

TEST_CASE("a field serves only its own event type, as the type that it is", "[trace]") {
  const TempDir folder;
  write_numbered_requests(folder.path(), 1);
  const replay::TraceSet traces{folder.path()};
  const replay::EventType& type = *traces.event_types("web:request").at(0);
  for (const char* path : {"", "route.", "route[0]", ".route", "Route", "shard.x", "["}) {
    CHECK_FALSE(type.find_field(path));
  }
  replay::Reader reader{traces};
  const replay::Event* sample = reader.next();
  CHECK_THAT(error_from([&] { (void)(*sample)[type.field("shard")]; }).what(),
             contains("another event type"));
  const replay::Value route = (*reader.next())[type.field("route")];
  CHECK_THAT(error_from([&] { (void)route.as_uint(); }).what(), contains("its type is string"));
}

}  // namespace
}  // namespace perdure::test
