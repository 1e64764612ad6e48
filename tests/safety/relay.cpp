#include "tests/safety/relay.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>

#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

using Kind = Verdict::Kind;

/// What one case has done so far.
struct Progress {
  std::vector<std::string> values;
  /// What it is to be if the values turn out right.
  Verdict verdict{Kind::right, ""};
  bool is_done = false;
  bool has_ended = false;

  void take(const std::string& event, const std::string& text) {
    if (event == "value") values.push_back(text);
    if (event == "snapshot-refused") verdict = {Kind::snapshot_refused, text};
    if (event == "resume-refused") end({Kind::resume_refused, text});
    if (event == "error") end({Kind::wrong, text});
    if (event == "done") is_done = has_ended = true;
  }

  void end(const Verdict& final_verdict) {
    verdict = final_verdict;
    has_ended = true;
  }

  [[nodiscard]] Verdict judge(const Progress& whole) const {
    const auto [mine, expected] = std::ranges::mismatch(values, whole.values);
    if (mine == values.end() && (!is_done || expected == whole.values.end())) return verdict;
    return {Kind::wrong, "the runs differ at value " + std::to_string(mine - values.begin())};
  }
};

void run_and_record(std::vector<std::string> command, std::map<std::string, Progress>& cases) {
  const Outcome outcome = run(std::move(command));
  Progress* current = nullptr;
  std::istringstream lines{outcome.out};
  for (std::string event, text; lines >> event && std::getline(lines.ignore(), text);) {
    if (event == "case") current = &cases[text];
    if (current != nullptr) current->take(event, text);
  }
  if (current == nullptr) throw std::runtime_error{"the program ran no case: " + outcome.err};
  if (outcome.status == 0) return;
  const bool is_explained = outcome.err.find("snapshot") != std::string::npos &&
                            outcome.err.find("coroutine") != std::string::npos;
  current->end({is_explained && current->verdict.kind == Kind::right ? Kind::trapped : Kind::wrong,
                "status " + std::to_string(outcome.status) + ": " + outcome.err});
}

}  // namespace

std::ostream& operator<<(std::ostream& out, Kind kind) {
  constexpr std::array names{"right", "snapshot refused", "resume refused", "trapped", "wrong"};
  return out << names.at(static_cast<std::size_t>(kind));
}

std::map<std::string, Verdict> relay(const std::filesystem::path& program,
                                     const RelayOptions& options) {
  std::map<std::string, Progress> whole;
  run_and_record({program, "whole"}, whole);
  std::map<std::string, Progress> relayed;
  for (const auto& [name, progress] : whole) {
    if (!progress.is_done) throw std::runtime_error{name + " fails: " + progress.verdict.message};
    if (name.starts_with(options.prefix)) relayed.try_emplace(name);
  }

  const TempDir folder;
  while (!std::ranges::all_of(relayed, [](const auto& one) { return one.second.has_ended; })) {
    std::vector<std::string> command = options.launcher;
    command.insert(command.end(), {program, options.mode, folder.path()});
    for (const auto& [name, progress] : relayed) {
      if (!progress.has_ended) command.push_back(name);
    }
    run_and_record(command, relayed);
    for (auto& [name, progress] : relayed) {
      if (progress.values.size() > whole[name].values.size()) progress.has_ended = true;
    }
  }

  std::map<std::string, Verdict> verdicts;
  for (const auto& [name, progress] : relayed) verdicts[name] = progress.judge(whole[name]);
  return verdicts;
}

}  // namespace perdure::test
