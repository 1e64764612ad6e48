#include <perdure/facility.hpp>
#include <perdure/trace.hpp>

#include <pthread.h>

#include <cerrno>
#include <cstddef>

#include "runtime/trace/task_events.hpp"
#include "tests/recording/recorded.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace {

thread_local int allocations_made = 0;
thread_local int locks_taken = 0;

}  // namespace

// The linker sends the calls of this program and of perdure's libraries here.
extern "C" {

void* __real_malloc(std::size_t bytes);
void* __wrap_malloc(std::size_t bytes) {
  ++allocations_made;
  return __real_malloc(bytes);
}

int __real_posix_memalign(void** block, std::size_t alignment, std::size_t bytes);
int __wrap_posix_memalign(void** block, std::size_t alignment, std::size_t bytes) {
  ++allocations_made;
  return __real_posix_memalign(block, alignment, bytes);
}

int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++locks_taken;
  return __real_pthread_mutex_lock(mutex);
}
}

namespace perdure::test {
namespace {

struct Batch {
  std::vector<std::vector<std::string>> rows;
};
PERDURE_TRACE_STRUCT(Batch, rows);

TEST_CASE("recording takes no lock and allocates nothing, even as it drops segments",
          "[recording]") {
  const TempDir folder;
  const TraceOptions options{.max_bytes = 1 << 20};
  {
    const TraceRecorder earlier{folder.path(), options};
    record_numbered("earlier", 1, 500);
  }
  const TraceRecorder recorder{folder.path(), options};
  const Batch batch{{{"a", std::string(500, 'b')}, {}}};

  allocations_made = locks_taken = 0;
  const TraceFacility<Batch> facility{"costless", "batch"};
  REQUIRE(allocations_made > 0);
  REQUIRE(locks_taken > 0);

  allocations_made = locks_taken = 0;
  errno = EDOM;
  for (int i = 0; i < 10'000; ++i) {
    facility.record(batch);
    detail::record_task_step("task", {}, {"step"}, 0, {}, false, "error");
  }
  const std::array after{allocations_made, locks_taken, errno};
  CHECK(after == std::array{0, 0, EDOM});

  const replay::TraceSet traces{folder.path()};
  CHECK(traces.traces().size() == 1);
  CHECK(traces.losses().packets_missing > 0);
  CHECK(traces.losses().events_discarded == 0);
}

}  // namespace
}  // namespace perdure::test
