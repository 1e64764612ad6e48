// usage: disk-user save|stream|finish SNAPSHOT OUTPUT
//        disk-user serve|recover|upgrade STORE
//
// Does durable work, and says what was acknowledged. Each command goes on from what it finds.
// It is run hundreds of times, so it does without the snapshots' checks.

#include <unistd.h>

#include <perdure/coroutine.hpp>
#include <perdure/files.hpp>
#include <perdure/runtime.hpp>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <string>

#include "runtime/store/connection.hpp"

namespace {

/// In one write, which the log orders among those to the disk.
void say(std::string line) {
  line += '\n';
  if (::write(STDOUT_FILENO, line.data(), line.size()) < 0) std::abort();
}

void write_rounds(perdure::Yield<int>& yield, const std::string& path) {
  perdure::AppendFile out{path, perdure::AppendFile::Start::empty};
  for (int round = 1; round <= 3; ++round) {
    // More than a resume compares.
    out << std::string(70'000, static_cast<char>('0' + round)) << std::flush;
    yield(round);
  }
  out << "end";
  out.sync();
}

/// `save` and `stream` snapshot each round, the second with a key, and carry on if that fails.
void run_rounds(const std::string& mode, const std::string& snapshot, const std::string& output) {
  using Rounds = perdure::Coroutine<int>;
  const bool resumes = std::filesystem::exists(snapshot);
  Rounds rounds =
      resumes ? Rounds::resume(perdure::Snapshot::load(snapshot)) : Rounds{write_rounds, output};
  if (mode == "finish") say(std::to_string(resumes ? rounds.value() : 0));
  while (rounds.next()) {
    if (mode == "finish") continue;
    try {
      if (mode == "save") {
        rounds.snapshot({.checks = false}).save(snapshot);
      } else {
        rounds.save_snapshot(snapshot, perdure::SnapshotKeys{std::string(32, 'k')},
                             {.checks = false});
      }
      say("saved " + std::to_string(rounds.value()));
    } catch (const perdure::Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
  }
  if (mode != "finish") say("written");
}

/// A step that never gives the same result twice.
std::string draw() {
  return std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
}

std::string draw_and_wait(perdure::Context& ctx) {
  const std::string number = ctx.step("draw", draw);
  ctx.step("tell", say, "drew " + number);
  return number + " " + ctx.receive<std::string>("go");
}

/// `serve` submits the task and sends it "first". `recover` only sends "second", which the task
/// gets if it has had no other.
void run_task(const std::string& mode, const std::string& store) {
  perdure::Runtime runtime{{.store = perdure::sqlite(store), .scheduler_threads = 1}};
  runtime.define("draw", draw_and_wait);
  if (mode == "serve") {
    runtime.submit("draw", "task");
    say("submitted");
    runtime.signal("task", "go", std::string{"first"}, {.idempotency_key = "once"});
    say("signalled");
  } else if (!perdure::has_ended(runtime.handle("task").status())) {
    runtime.signal("task", "go", std::string{"second"});
  }
  runtime.start();
  say("result " + runtime.handle<std::string>("task").get());
}

/// Describes each task of a store that release 0.1 wrote, and then writes to it.
void upgrade(const std::string& path) {
  using namespace perdure::detail;
  const auto store = Connection::open(perdure::sqlite(path));
  std::string tasks;
  for (const TaskRecord& task : store->list({})) {
    tasks += task.id + store->read_input(task.key) + store->read_result(task.key);
    for (const Entry& entry : store->read_journal(task.key, 0)) tasks += entry.payload;
  }
  say("tasks " + tasks);
  const Batch batch{{}, {Signal{"waiting", "go", "1", "once"}}};
  say(store->commit(batch).replies.at(0).changed ? "signalled first" : "signalled again");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  ::alarm(120);
  try {
    if (argv[1] == std::string{"upgrade"}) {
      upgrade(argv[2]);
    } else {
      argc == 3 ? run_task(argv[1], argv[2]) : run_rounds(argv[1], argv[2], argv[3]);
    }
  } catch (const perdure::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
