#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/files.hpp"

namespace perdure::test {

struct Outcome {
  /// The exit status, or 128 plus the signal that ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

/// A newly executed program, whose output is kept. It is killed if nobody waits for it.
class Process {
 public:
  /// The program is looked up in PATH. `environment` has NAME=VALUE settings to add.
  explicit Process(std::vector<std::string> command, std::vector<std::string> environment = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string output_so_far() const;

  Outcome wait();
  /// Sends SIGKILL and waits.
  Outcome kill();

 private:
  TempDir output_;
  pid_t pid_ = 0;
};

/// Executes a program to its end.
Outcome run(std::vector<std::string> command, std::vector<std::string> environment = {});

}  // namespace perdure::test
