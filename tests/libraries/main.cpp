// Checks the programs that are linked with it, or those whose names start with an argument.
//
// Each gets a line: its outcome, the executable, its name, its mark and the report, with tabs
// between. The status is 1 unless each is right, or has outside state and is refused.

#include <perdure/resume_check.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <span>

#include "program.hpp"

namespace suite {
namespace {

namespace fs = std::filesystem;

struct Entry {
  Mark mark;
  Program::Body body;
  void (*set_up)();
};

std::map<std::string, Entry>& entries() {
  static std::map<std::string, Entry> all;
  return all;
}

/// Each run has processes of its own, so no program meets what another did to its globals.
perdure::ResumeReport check(const std::string& name) {
  const auto make = [name] {
    for (const auto& file : fs::directory_iterator{"."}) fs::remove_all(file);
    return perdure::Coroutine<void, void, std::string>{{.name = name}, entries().at(name).body};
  };
  const auto set_up = [name] {
    // check_resumes waits for an uninterrupted run however long it takes.
    const rlimit processor_seconds{.rlim_cur = 10, .rlim_max = 11};
    ::setrlimit(RLIMIT_CPU, &processor_seconds);
    if (const auto function = entries().at(name).set_up) function();
  };
  return perdure::check_resumes(make, {.set_up = set_up, .compare_output = true});
}

bool judge(const fs::path& executable, const std::string& name, Mark mark) {
  const bool is_static = executable.string().ends_with("-static");
  const bool is_hazard_free =
      mark == Mark::hazard_free || (mark == Mark::hazard_free_if_static && is_static);
  std::string outcome = "broken";
  std::string details;
  try {
    const perdure::ResumeReport report = check(name);
    outcome = perdure::detail::value_text(report.verdict);
    details = perdure::detail::value_text(report);
  } catch (const perdure::Error& error) {
    details = error.what();
  }
  if (outcome == "refused" && is_hazard_free) outcome = "falsely refused";
  std::ranges::replace(details, '\n', ' ');
  std::cout << outcome << '\t' << executable.string() << '\t' << name << '\t'
            << (is_hazard_free ? "hazard-free" : "outside state") << '\t' << details << std::endl;
  return outcome == "right" || outcome == "refused";
}

}  // namespace

Program::Program(const char* name, Mark mark, Body body, void (*set_up)()) {
  entries().emplace(name, Entry{mark, body, set_up});
}

}  // namespace suite

int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  std::string folder = fs::absolute(fs::temp_directory_path() / "perdure-libraries-XXXXXX");
  if (::mkdtemp(folder.data()) == nullptr) {
    std::perror(folder.c_str());
    return 2;
  }
  fs::current_path(folder);

  const std::span<char*> prefixes{argv + 1, argv + argc};
  bool is_sound = true;
  for (const auto& entry : suite::entries()) {
    const auto names_it = [&](const char* prefix) { return entry.first.starts_with(prefix); };
    if (!prefixes.empty() && std::ranges::none_of(prefixes, names_it)) continue;
    is_sound &= suite::judge(argv[0], entry.first, entry.second.mark);
  }
  fs::remove_all(folder);
  return is_sound ? 0 : 1;
}
