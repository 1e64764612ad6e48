// bench-replay [MILLIONS_OF_EVENTS]
//
// Times `perdure replay`, from a trace's folder to its features, beside babeltrace2 only decoding
// it.

#include <perdure/trace.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "bench/stopwatch.hpp"
#include "runtime/trace/events.hpp"

namespace {

namespace fs = std::filesystem;
using namespace perdure::detail;

struct Contender {
  const char* name;
  std::vector<std::string> command;
  double wall_seconds = 1e9;
  double cpu_seconds = 1e9;
};

/// Keeps the best times so far.
void run_once(Contender& contender) {
  std::vector<char*> arguments(contender.command.size() + 1);
  std::ranges::transform(contender.command, arguments.begin(),
                         [](auto& word) { return word.data(); });
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  perdure::bench::Stopwatch stopwatch;
  pid_t child = 0;
  int status = 1;
  rusage used{};
  if (posix_spawnp(&child, arguments[0], &quiet, nullptr, arguments.data(), environ) == 0) {
    wait4(child, &status, 0, &used);
  }
  const double wall = stopwatch.lap();
  posix_spawn_file_actions_destroy(&quiet);
  if (status != 0) throw std::runtime_error{contender.command[0] + " failed"};

  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  contender.wall_seconds = std::min(contender.wall_seconds, wall);
  contender.cpu_seconds =
      std::min(contender.cpu_seconds, seconds(used.ru_utime) + seconds(used.ru_stime));
}

/// Two threads record run slices at once, under 64 names in random order.
void record_trace(const fs::path& folder, std::uint64_t events) {
  std::array<std::string, 64> names;
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = "handler-" + std::to_string(i);
  const perdure::TraceRecorder recorder{folder};
  const auto record = [&](unsigned seed) {
    std::mt19937 random{seed};
    for (std::uint64_t i = 0; i < events / 2; ++i) {
      record_run_slice(names[random() % names.size()], {i, 1}, read_cycles() - random() % 1'000'000,
                       SliceOutcome::yielded);
    }
  };
  const std::jthread other{record, 1};
  record(2);
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint64_t events = (argc > 1 ? std::stoull(argv[1]) : 8) * 1'000'000;
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path folder = programs.parent_path() / "bench-replay-trace";
  fs::remove_all(folder);
  record_trace(folder, events);

  const std::string perdure = programs / "perdure";
  std::array<Contender, 4> contenders{{
      {"babeltrace2 -o dummy", {"babeltrace2", "-o", "dummy", folder}},
      {"perdure replay", {perdure, "replay", folder, "--backend", "cpu"}},
      {"perdure replay --no-hash", {perdure, "replay", folder, "--backend", "cpu", "--no-hash"}},
      {"perdure trace info", {perdure, "trace", "info", folder}},
  }};
  for (int round = 0; round < 3; ++round) std::ranges::for_each(contenders, run_once);
  fs::remove_all(folder);

  std::printf("%lu run slices; the best of 3, and how many times as fast as the first\n", events);
  for (const auto& [name, command, wall, cpu] : contenders) {
    std::printf("%-26s wall %6.3f s %5.1f   processor %6.3f s %5.1f\n", name, wall,
                contenders[0].wall_seconds / wall, cpu, contenders[0].cpu_seconds / cpu);
  }
}
