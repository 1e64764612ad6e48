// spdlog from its headers alone, so that its state is among the executable's variables.

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "program.hpp"

namespace suite {
namespace {

std::shared_ptr<spdlog::logger> audit;

void make_loggers() {
  spdlog::set_default_logger(spdlog::stdout_logger_mt("job"));
  audit = spdlog::stdout_logger_mt("audit");
  spdlog::set_pattern("%v");
}

std::string log_rounds(Yield& yield) {
  for (int round = 0; round < rounds; ++round) {
    spdlog::debug("begins {}", round);
    audit->debug("checks {}", round);
    spdlog::info("ends {}", round);
    audit->info("passes {}", round);
    yield();
  }
  return {};
}

PROGRAM(spdlog_headers_progress, hazard_free, make_loggers) { return log_rounds(yield); }

PROGRAM(spdlog_headers_level, outside_state, make_loggers) {
  spdlog::set_level(spdlog::level::debug);
  return log_rounds(yield);
}

PROGRAM(spdlog_headers_pattern, outside_state, make_loggers) {
  spdlog::set_pattern("%l: %v");
  return log_rounds(yield);
}

PROGRAM(spdlog_headers_level_of_one, outside_state, make_loggers) {
  audit->set_level(spdlog::level::debug);
  return log_rounds(yield);
}

PROGRAM(spdlog_headers_pattern_of_one, outside_state, make_loggers) {
  audit->set_pattern("%n: %v");
  return log_rounds(yield);
}

}  // namespace
}  // namespace suite
