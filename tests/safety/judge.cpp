// Relays the cases of generated programs, and prints a line for each: judge-cases PROGRAM...
// A line is an outcome, the program, the case and a message, separated by tabs.

#include <algorithm>
#include <iostream>

#include "tests/safety/relay.hpp"

using perdure::test::Verdict;

namespace {

const char* outcome_of(const std::string& name, Verdict::Kind kind) {
  if (kind == Verdict::Kind::right) return "right";
  const bool has_hazard = name.starts_with("hazard");
  if (kind == Verdict::Kind::trapped && has_hazard) return "trapped";
  if (kind == Verdict::Kind::trapped || kind == Verdict::Kind::wrong) return "wrong";
  return has_hazard ? "refused" : "falsely refused";
}

}  // namespace

int main(int argc, char** argv) {
  for (const char* program : std::vector<const char*>{argv + 1, argv + argc}) {
    for (auto [name, verdict] : perdure::test::relay(program)) {
      std::ranges::replace(verdict.message, '\n', ' ');
      std::cout << outcome_of(name, verdict.kind) << '\t' << program << '\t' << name << '\t'
                << verdict.message << '\n';
    }
  }
}
