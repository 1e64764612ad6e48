// open-span FILE TRACE_FOLDER
//
// If FILE is absent, saves a coroutine there that is suspended inside a span. Otherwise resumes
// that coroutine, and prints the allocation events.

#include <perdure/allocation_span.hpp>
#include <perdure/coroutine.hpp>
#include <perdure/heap.hpp>
#include <perdure/trace.hpp>

#include <filesystem>
#include <iostream>
#include <vector>

namespace {

using namespace perdure;

void body(Yield<int>& yield) {
  AllocationSpan span{{AllocationProducer::arena, 1, current_owner()}, {.len = 7}};
  void* before = operator new(100);
  yield(0);
  operator delete(operator new(200));
  operator delete(before);
  span.finish(0x10);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const TraceRecorder recorder{argv[2], {.allocations = true}};
  if (!std::filesystem::exists(argv[1])) {
    Coroutine<int> coroutine{body};
    coroutine.next();
    coroutine.snapshot().save(argv[1]);
    return 0;
  }

  std::vector<AllocationEvent> events;
  const AllocationSink sink{[&](AllocationEvent event) { events.push_back(event); }};
  Coroutine<int>::resume(Snapshot::load(argv[1])).next();
  for (const AllocationEvent& event : events) {
    std::cout << "operation " << static_cast<int>(event.operation) << ", bytes "
              << event.len + event.old_len << ", generation " << event.generation;
    for (const AllocationEvent& parent : events) {
      if (parent.operation_id == event.parent_operation_id) std::cout << ", inside " << parent.len;
    }
    std::cout << '\n';
  }
}
