// Runs the cases of a program, and reports what happens in lines of an event and its text.
//
//   PROGRAM whole                  runs every case to its end
//   PROGRAM MODE FOLDER CASES...   takes each case from its snapshot in FOLDER to its next one
//
// MODE is `step`, or
//   warm        the process first runs the case to its end, which initializes its statics
//   unchecked   snapshots and resumes override the checks
//   twice       the process also resumes its own snapshot, and saves that coroutine's instead
//   threads     each case has a thread, and all take their snapshots at the same time

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <latch>
#include <list>
#include <mutex>
#include <sstream>
#include <thread>

#include "safety/host.hpp"

namespace {

using namespace cases;

thread_local std::ostream* output = &std::cout;

template <class Text>
void report(std::string_view event, const Text& text) {
  *output << event << ' ' << text << std::endl;
}

void finish(Coroutine& coroutine) {
  while (coroutine.next()) report("value", coroutine.value());
  report("done", "");
}

/// Its coroutines go on in the next process, so this one must not unwind them.
std::vector<Coroutine>& new_lasting_list() {
  static std::mutex mutex;
  static auto& lists = *new std::list<std::vector<Coroutine>>;
  const std::lock_guard lock{mutex};
  return lists.emplace_back();
}

void step(const Case& one, std::string_view mode, const std::filesystem::path& file) {
  const bool checks = mode != "unchecked";
  const bool has_started = exists(file);
  if (mode == "warm") {
    for (Coroutine rehearsal{one.body}; rehearsal.next();) {
    }
  }
  thread_local auto& suspended = new_lasting_list();
  Coroutine& coroutine = suspended.emplace_back(
      has_started ? Coroutine::resume(perdure::Snapshot::load(file), {.checks = checks})
                  : Coroutine{{.name = one.name}, one.body});
  if (!coroutine.next()) return report("done", "");
  report("value", coroutine.value());
  try {
    auto snapshot = coroutine.snapshot({.checks = checks});
    if (mode == "twice") {
      suspended.pop_back();
      snapshot = suspended.emplace_back(Coroutine::resume(snapshot)).snapshot();
    }
    snapshot.save(file);
    report("saved", "");
  } catch (const perdure::Error& error) {
    if (error.code() != perdure::Errc::snapshot_refused) throw;
    report("snapshot-refused", error.what());
    finish(coroutine);
  }
}

void report_step(const Case& one, std::string_view mode, const std::filesystem::path& folder) {
  report("case", one.name);
  try {
    step(one, mode, folder / one.name);
  } catch (const perdure::Error& error) {
    report(error.code() == perdure::Errc::resume_refused ? "resume-refused" : "error",
           error.what());
  }
}

void step_together(const std::vector<Case>& chosen, const std::filesystem::path& folder) {
  std::vector<std::ostringstream> reports(chosen.size());
  std::latch start{std::ssize(chosen)};
  {
    std::vector<std::jthread> threads;
    threads.reserve(chosen.size());
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      threads.emplace_back([&, i] {
        output = &reports[i];
        start.arrive_and_wait();
        report_step(chosen[i], "step", folder);
      });
    }
  }
  for (const std::ostringstream& text : reports) std::cout << text.view();
}

}  // namespace

// The hazards abandon threads and unlock what they have not locked, on purpose.
extern "C" const char* __tsan_default_options() {
  return "report_thread_leaks=0:report_mutex_bugs=0";
}

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments{argv + 1, argv + argc};
  const Host host{argv[0]};
  const std::string_view mode = arguments.at(0);
  std::vector<Case> chosen = all();
  if (mode == "whole") {
    for (const Case& one : chosen) {
      report("case", one.name);
      Coroutine coroutine{one.body};
      finish(coroutine);
    }
    return 0;
  }
  std::erase_if(chosen,
                [&](const Case& one) { return std::ranges::count(arguments, one.name) == 0; });
  if (mode == "threads") {
    step_together(chosen, arguments.at(1));
  } else {
    for (const Case& one : chosen) report_step(one, mode, arguments.at(1));
  }
}
