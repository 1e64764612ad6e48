// trace-writer FOLDER PROGRESS_FILE SLICES [MAX_BYTES]
//
// Records SLICES run slices on each of three threads. Thread n uses cookie n and counts generations
// from 1. Then it prints how many events were lost.
//
// With MAX_BYTES, which is the cap or 0, it also declares facilities meanwhile, with an event of
// each, and then waits to be killed. The progress file has a `WriterProgress`.

#include <perdure/facility.hpp>
#include <perdure/trace.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "runtime/trace/events.hpp"
#include "tests/trace/writer_progress.hpp"

namespace {

using namespace perdure::detail;
using perdure::test::WriterProgress;

struct Added {
  std::uint64_t number;
  std::vector<std::string> words;
};
PERDURE_TRACE_STRUCT(Added, number, words);

void store(std::uint64_t& word, std::uint64_t value) { std::atomic_ref{word} = value; }

void record_slices(std::uint64_t cookie, std::uint64_t count, WriterProgress* progress) {
  // Long names make packets and segments fill often.
  const std::string name(3000, 'n');
  for (std::uint64_t slice = 1; slice <= count; ++slice) {
    record_run_slice(std::string_view{name}.substr(0, slice * 37 % name.size()), {cookie, slice},
                     read_cycles(), SliceOutcome::yielded);
    store(progress->slices.at(cookie), slice);
  }
}

void add_facilities(WriterProgress* progress) {
  for (std::uint64_t number = 1; number <= 200; ++number) {
    // Long names make the control tracefile outgrow its first segment.
    const std::string name = "late" + std::to_string(number) + std::string(200, '_');
    store(progress->declaring, 1);
    const perdure::TraceFacility<Added> facility{name, "added"};
    store(progress->declaring, 0);
    facility.record(Added{number, {"a", "b"}});
    store(progress->added, number);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const bool wait = argc > 4;
  auto* progress =
      static_cast<WriterProgress*>(mmap(nullptr, sizeof(WriterProgress), PROT_READ | PROT_WRITE,
                                        MAP_SHARED, open(argv[2], O_RDWR), 0));

  const perdure::TraceRecorder recorder{argv[1], {.max_bytes = wait ? std::stoull(argv[4]) : 0}};
  std::array<std::thread, 3> threads;
  for (std::uint64_t cookie = 0; cookie < threads.size(); ++cookie) {
    threads[cookie] = std::thread{record_slices, cookie, std::stoull(argv[3]), progress};
  }
  if (wait) add_facilities(progress);
  for (std::thread& thread : threads) thread.join();
  if (wait) pause();
  std::cout << recorder.events_lost();
}
