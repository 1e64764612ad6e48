// fmt and spdlog, which Debian has only as shared libraries.

#include <fmt/format.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "program.hpp"

namespace suite {
namespace {

PROGRAM(fmt_table, hazard_free) {
  std::string table;
  for (int round = 1; round <= rounds; ++round) {
    table += fmt::format("{:>4} {:8.3f}\n", round, 1.0 / round);
    fmt::print("{} rows\n", round);
    yield();
  }
  return table;
}

PROGRAM(fmt_lasting_buffer, hazard_free) {
  fmt::memory_buffer buffer;
  for (int round = 0; round < rounds; ++round) {
    fmt::format_to(std::back_inserter(buffer), "{:*^300}", round);
    yield();
  }
  return fmt::to_string(buffer);
}

void log_to_standard_error() { spdlog::set_default_logger(spdlog::stderr_color_mt("job")); }

PROGRAM(spdlog_progress, hazard_free, log_to_standard_error) {
  int sum = 0;
  for (int round = 0; round < rounds; ++round) {
    sum += round * round;
    spdlog::info("round {} makes {}", round, sum);
    yield();
  }
  return text(sum);
}

PROGRAM(spdlog_pattern_and_level, outside_state) {
  spdlog::set_pattern("%l: %v");
  spdlog::set_level(spdlog::level::debug);
  for (int round = 0; round < rounds; ++round) {
    spdlog::debug("round {}", round);
    yield();
  }
  return {};
}

}  // namespace
}  // namespace suite
