#include <perdure/trace.hpp>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>

#include "tests/recording/recorded.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/trace/writer_progress.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// The counts that `trace-writer` gave its events: each thread's slices, and the late facilities'.
using WriterCounts = std::array<Numbers, 4>;

WriterCounts counts_from_perdure(const replay::TraceSet& traces) {
  WriterCounts counts;
  for (replay::Reader reader{traces}; const replay::Event* event = reader.next();) {
    const replay::EventType& type = event->type();
    const auto field = [&](const char* name) { return (*event)[type.field(name)].as_uint(); };
    if (type.name == "coroutine:run_slice") {
      counts.at(field("owner_cookie")).push_back(field("generation"));
    } else if (type.name.starts_with("late")) {
      counts.back().push_back(field("number"));
    }
  }
  return counts;
}

WriterCounts counts_from_babeltrace(const fs::path& traces) {
  WriterCounts counts;
  for (const std::string& line : printed_by_babeltrace(traces, "")) {
    const auto field = [&](const std::string& name) {
      return std::stoull(line.substr(line.find(name + " = ") + name.size() + 3, 20), nullptr, 0);
    };
    if (line.starts_with("coroutine:run_slice")) {
      counts.at(field("owner_cookie")).push_back(field("generation"));
    } else if (line.starts_with("late")) {
      counts.back().push_back(field("number"));
    }
  }
  return counts;
}

WriterProgress read_progress(const fs::path& file) {
  WriterProgress progress;
  std::memcpy(static_cast<void*>(&progress), read_file(file).data(), sizeof progress);
  return progress;
}

/// The folder has an earlier trace, which a capped writer has to remove. A third of the kills aim
/// at the moment when the writer's own trace is being created.
WriterProgress kill_writer(const TempDir& folder, unsigned seed, std::uint64_t max_bytes) {
  const fs::path traces = folder / "traces";
  {
    const TraceRecorder earlier{traces};
    record_numbered("earlier", 1, 800);
  }
  write_file(folder / "progress", std::string(sizeof(WriterProgress), '\0'));
  Process writer{{TRACE_WRITER, traces, folder / "progress", "2000", std::to_string(max_bytes)}};

  const bool early = seed % 3 == 0;
  while (early ? std::distance(fs::directory_iterator{traces}, {}) == 1 &&
                     read_progress(folder / "progress").added == 0
               : read_progress(folder / "progress").added == 0) {
    std::this_thread::sleep_for(50us);
  }
  std::this_thread::sleep_for(1us * (std::mt19937{seed}() % (early ? 1000 : 20'000)));
  REQUIRE(writer.kill().status == 128 + SIGKILL);
  return read_progress(folder / "progress");
}

TEST_CASE("a trace keeps every committed event through kill -9", "[recording][kills]") {
  const char* wanted = std::getenv("PERDURE_KILLS");
  const unsigned runs = wanted != nullptr ? std::stoul(wanted) : 12;
  std::uint64_t while_declaring = 0;
  std::uint64_t after_dropping = 0;
  std::uint64_t events = 0;
  for (unsigned seed = 0; seed < runs; ++seed) {
    CAPTURE(seed);
    const TempDir folder;
    const std::uint64_t max_bytes = seed % 2 == 0 ? 0 : 1 << 20;
    const WriterProgress progress = kill_writer(folder, seed, max_bytes);

    const replay::TraceSet traces{folder / "traces"};
    const WriterCounts found = counts_from_perdure(traces);
    CHECK(found == counts_from_babeltrace(folder / "traces"));
    CHECK(traces.losses().events_discarded == 0);
    const bool dropped = traces.losses().packets_missing != 0;
    CHECK((max_bytes == 0 ? !dropped : bytes_in_folder(folder / "traces") <= max_bytes));

    const std::array committed{progress.slices[0], progress.slices[1], progress.slices[2],
                               progress.added};
    for (std::size_t series = 0; series < found.size(); ++series) {
      CAPTURE(series, committed[series]);
      const Numbers& counts = found[series];
      events += counts.size();
      // The cap takes a series' oldest events, and may take all of a finished thread's.
      if (counts.empty()) {
        CHECK((dropped || committed[series] == 0));
        continue;
      }
      CHECK(counts == numbers_from(dropped ? counts.front() : 1, counts.back()));
      CHECK(counts.back() >= committed[series]);
      CHECK(counts.back() <= committed[series] + 1);
    }
    while_declaring += progress.declaring;
    after_dropping += dropped;
  }
  std::printf(
      "%u runs killed: %lu while declaring a facility, %lu after the cap dropped segments; "
      "%lu events read\n",
      runs, while_declaring, after_dropping, events);
}

}  // namespace
}  // namespace perdure::test
