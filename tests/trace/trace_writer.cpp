// trace-writer FOLDER PROGRESS_FILE SLICES [wait]
//
// Records SLICES run slices on each of three threads. Thread n uses cookie
// n and counts generations from 1, and after each slice stores its count as word n of the progress
// file. With `wait`, it adds facilities meanwhile, and then waits to be killed. Otherwise it prints
// how many events were lost.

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

#include "runtime/trace/recording.hpp"

namespace {

using namespace perdure::detail;

void record_slices(std::uint64_t cookie, std::uint64_t count,
                   std::atomic<std::uint64_t>* progress) {
  // Long names make packets and segments fill often.
  const std::string name(3000, 'n');
  for (std::uint64_t slice = 1; slice <= count; ++slice) {
    record_run_slice(std::string_view{name}.substr(0, slice * 37 % name.size()), {cookie, slice},
                     read_cycles(), SliceOutcome::yielded);
    progress[cookie] = slice;
  }
}

void add_facilities() {
  for (std::uint16_t id = 100; id < 140; ++id) {
    const EventType<std::uint16_t> type{id, "added", {"id"}};
    active_recording.load()->add_facility(describe_facility(concat("late", id), type));
    if (EventScope scope; scope) scope.write(type, id);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const bool wait = argc > 4;
  auto* progress = static_cast<std::atomic<std::uint64_t>*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[2], O_RDWR), 0));

  const perdure::TraceRecorder recorder{argv[1]};
  std::array<std::thread, 3> threads;
  for (std::uint64_t cookie = 0; cookie < threads.size(); ++cookie) {
    threads[cookie] = std::thread{record_slices, cookie, std::stoull(argv[3]), progress};
  }
  if (wait) add_facilities();
  for (std::thread& thread : threads) thread.join();
  if (wait) pause();
  std::cout << recorder.events_lost();
}
