#pragma once

#include <sysexits.h>

#include <chrono>
#include <csignal>
#include <sstream>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

inline std::filesystem::path example(const std::string& name) { return build_dir() / "bin" / name; }

/// Waits until `process` has printed `text`, and returns the rest of that line.
inline std::string await_output(const Process& process, const std::string& text) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{2})) {
    const std::string output = process.output_so_far();
    if (const std::size_t at = output.find(text); at != std::string::npos) {
      return output.substr(at + text.size(), output.find('\n', at) - at - text.size());
    }
    if (std::chrono::steady_clock::now() > deadline) FAIL("no '" << text << "' in: " << output);
  }
}

}  // namespace perdure::test
