// usage: leaking-program TRACES SNAPSHOT first|second
// The first run is killed with a coroutine suspended. The second resumes it, and it leaks.

#include <perdure/perdure.hpp>

#include <csignal>
#include <string_view>
#include <vector>

namespace {

void* volatile leaked;
char* volatile handed_out;

void work(perdure::Yield<int>& yield) {
  std::vector<char> held(5000, 1);  // The held block.
  yield(0);
  leaked = new char[300];     // The leaked block.
  handed_out = new char[70];  // The handed block.
  yield(held.at(perdure::current_owner().generation));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  using Work = perdure::Coroutine<int>;
  const perdure::TraceRecorder recorder{argv[1], {.allocations = true}};
  if (argv[3] == std::string_view{"first"}) {
    Work first{{.name = "worker"}, work};
    first.next();
    first.snapshot().save(argv[2]);
    std::raise(SIGKILL);
  }
  for (Work second = Work::resume(perdure::Snapshot::load(argv[2])); second.next();) continue;
  delete[] handed_out;  // The late free.
  return recorder.events_lost() == 0 ? 0 : 1;
}
