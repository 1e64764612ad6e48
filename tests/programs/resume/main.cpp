// usage: resume list
//        resume whole WORKLOAD        prints each value of an uninterrupted run
//        resume step WORKLOAD FILE    continues from FILE to the next suspension, and prints its
//        value
//
// A step saves FILE and kills itself, unless the workload has ended. The first step saves a
// coroutine that has not started. An Error's code is the exit status, plus 100.

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "resume/workload.hpp"

namespace {

using Run = perdure::Coroutine<std::string, int>;

bool advance(Run& run, int step) {
  run.send(step);
  if (!run.next()) return false;
  std::printf("%d: %s\n", step, run.value().c_str());
  return true;
}

Run start(const std::string& name) { return Run{{.name = name}, workloads().at(name)}; }

void step(const std::string& name, const std::filesystem::path& file) {
  const bool is_first = !std::filesystem::exists(file);
  Run run = is_first ? start(name) : Run::resume(perdure::Snapshot::load(file));
  const int number = static_cast<int>(run.owner().generation) - 1;
  if (!is_first && !advance(run, number)) return;
  if (number % 2 == 0) {
    run.snapshot().save(file);
  } else {
    run.save_snapshot(file);
  }
  std::fflush(stdout);
  std::raise(SIGKILL);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  if (arguments.at(0) == "list") {
    for (const auto& [name, workload] : workloads()) {
      if (!name.starts_with("mistake_")) std::puts(name.c_str());
    }
  } else if (arguments.at(0) == "whole") {
    Run run = start(arguments.at(1));
    for (int number = 1; advance(run, number);) ++number;
  } else {
    step(arguments.at(1), arguments.at(2));
  }
} catch (const perdure::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 100 + static_cast<int>(error.code());
}
