// usage: format-writer snapshots UNSIGNED SIGNED
//        format-writer sqlite FILE TRACES
//        format-writer postgres URL
//
// Writes what write.sh keeps.

#include <unistd.h>

#include <perdure/coroutine.hpp>
#include <perdure/postgres.hpp>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

#include "tests/formats/orders.hpp"

/// Workers are named for their host, and the kept files name no real one.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" int gethostname(char* name, size_t size) noexcept {
  std::snprintf(name, size, "host");
  return 0;
}

namespace {

using namespace perdure::test::kept;

void tally(perdure::Yield<int>& yield) {
  const std::vector<std::string> words{"one", "two", "two", "a word that needs a block"};
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  yield(static_cast<int>(counts.size()));
}

void write_snapshots(const char* unsigned_path, const char* signed_path) {
  perdure::Coroutine<int> coroutine{{.name = "tally"}, tally};
  coroutine.next();
  coroutine.save_snapshot(unsigned_path);
  coroutine.save_snapshot(signed_path, perdure::SnapshotKeys{secret});
}

void run_until_shipped(perdure::Runtime& runtime, const char* id) {
  const auto task = runtime.submit({.queue = "orders", .queue_key = "acme"}, "fulfil", id, 1250);
  runtime.signal(id, "note", std::string{"fragile"}, {.idempotency_key = "once"});
  if (!task.wait_published<std::string>("stage", std::chrono::minutes{1})) std::abort();
}

/// Leaves "done" finished, "waiting" handed back with a snapshot and a signal in its inbox, "held"
/// in the hands of a worker that has died, and "new" in a paused queue.
[[noreturn]] void write_store(const perdure::Store& store, const std::filesystem::path& traces) {
  perdure::RuntimeOptions options{
      .store = store,
      .trace_dir = traces,
      .scheduler_threads = 1,
      .step_threads = 1,
      .snapshots = {.required = true, .keys = perdure::SnapshotKeys{secret}}};
  {
    perdure::Runtime runtime{options};
    define_orders(runtime, "the writer");
    runtime.limit_queue("orders", {.concurrency = 5});
    runtime.start();
    run_until_shipped(runtime, "done");
    run_until_shipped(runtime, "waiting");
    runtime.signal("done", "approved", std::string{"approved early"});
    runtime.handle<std::string>("done").get();
  }
  options.trace_dir.clear();
  perdure::Runtime runtime{options};
  define_orders(runtime, "the writer");
  runtime.start();
  runtime.pause_queue("later");
  runtime.submit({.queue = "later"}, "fulfil", "new", 99);
  run_until_shipped(runtime, "held");
  std::_Exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "snapshots" && argc == 4) {
    write_snapshots(argv[2], argv[3]);
  } else if (mode == "sqlite" && argc == 4) {
    write_store(perdure::sqlite(argv[2]), argv[3]);
  } else if (mode == "postgres" && argc == 3) {
    write_store(perdure::postgres(argv[2]), {});
  } else {
    return 2;
  }
}
