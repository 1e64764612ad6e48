#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace perdure::test {

/// How a case ended when it moved to a new process at every suspension.
struct Verdict {
  enum class Kind {
    right,             ///< It yielded what an uninterrupted run does.
    snapshot_refused,  ///< And so did the coroutine, which went on in that process.
    resume_refused,
    trapped,  ///< The process died with a message that names the cause.
    wrong,    ///< Anything else.
  };

  Kind kind = Kind::wrong;
  std::string message;
};

std::ostream& operator<<(std::ostream& out, Verdict::Kind kind);

struct RelayOptions {
  /// As in tests/programs/safety/harness.cpp.
  std::string mode = "step";
  /// Only the cases whose names start with this.
  std::string prefix{};
  /// A command that executes the program, such as `setarch -R`.
  std::vector<std::string> launcher{};
};

/// Runs the cases of a program that links the harness, and returns each one's verdict by its name.
std::map<std::string, Verdict> relay(const std::filesystem::path& program,
                                     const RelayOptions& options = {});

}  // namespace perdure::test
