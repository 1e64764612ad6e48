#pragma once

#include <map>
#include <memory>
#include <string>

#include "runtime/engine/attempt.hpp"
#include "runtime/engine/telemetry.hpp"
#include "runtime/store/connection.hpp"

namespace perdure::detail {

using Definitions = std::map<std::string, Definition, std::less<>>;

/// What a task in memory uses of its runtime. None of it is replaced once the runtime has started.
struct TaskHost {
  const RuntimeOptions& options;
  const Environment& environment;
  const Definitions& definitions;
  const StepExecutor& executor;
  Telemetry& telemetry;
  /// For all but commits and claims.
  std::shared_ptr<Connection> reader{};
  unsigned requests_per_turn = Execution::default_requests;
};

}  // namespace perdure::detail
