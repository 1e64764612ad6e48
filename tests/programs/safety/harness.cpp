// Runs the cases of a program, and reports what happens in lines of an event and its text.
//
//   PROGRAM whole                  runs every case to its end
//   PROGRAM MODE FOLDER CASES...   takes each case from its snapshot in FOLDER to its next one
//
// MODE is `step`, or
//   warm        the process first runs the case to its end, which initializes its statics
//   unchecked   snapshots and resumes override the checks
//   twice       the process also resumes its own snapshot, and saves that coroutine's instead

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <span>

#include "safety/host.hpp"

namespace {

using namespace cases;

template <class Text>
void report(std::string_view event, const Text& text) {
  std::cout << event << ' ' << text << std::endl;
}

void finish(Coroutine& coroutine) {
  while (coroutine.next()) report("value", coroutine.value());
  report("done", "");
}

void step(const Case& one, std::string_view mode, const std::filesystem::path& file) {
  const bool checks = mode != "unchecked";
  const bool has_started = exists(file);
  if (mode == "warm") {
    for (Coroutine rehearsal{one.body}; rehearsal.next();) {
    }
  }
  // The coroutine goes on in the next process, so this one must not unwind it.
  static auto& suspended = *new std::vector<Coroutine>;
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

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments{argv + 1, argv + argc};
  const Host host{argv[0]};
  for (const Case& one : all()) {
    if (arguments.at(0) == "whole") {
      report("case", one.name);
      Coroutine coroutine{one.body};
      finish(coroutine);
    } else if (std::ranges::count(arguments, one.name) != 0) {
      report("case", one.name);
      try {
        step(one, arguments[0], std::filesystem::path{arguments.at(1)} / one.name);
      } catch (const perdure::Error& error) {
        report(error.code() == perdure::Errc::resume_refused ? "resume-refused" : "error",
               error.what());
      }
    }
  }
}
