#pragma once

#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

inline Outcome run_inspect(const std::filesystem::path& file, std::vector<std::string> options) {
  options.insert(options.begin(), {cli(), "inspect", file});
  return run(std::move(options));
}

/// The output of a `perdure inspect` that must succeed.
inline std::string inspected(const std::filesystem::path& file,
                             std::vector<std::string> options = {}) {
  const Outcome outcome = run_inspect(file, std::move(options));
  CAPTURE(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

/// The message of one that must fail.
inline std::string refusal(const std::filesystem::path& file,
                           std::vector<std::string> options = {}) {
  const Outcome outcome = run_inspect(file, std::move(options));
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  return outcome.err;
}

/// What `--print` gives after the name and the type.
inline std::string printed(const std::filesystem::path& file, const std::string& path,
                           std::vector<std::string> options = {}) {
  options.insert(options.end(), {"--print", path});
  const std::string line = inspected(file, std::move(options));
  const std::size_t start = line.find(" = ") + 3;
  return line.substr(start, line.size() - start - 1);
}

}  // namespace perdure::test
