#pragma once

#include <memory>

#include "runtime/engine/engine.hpp"

namespace perdure::detail {

/// An engine with a thread for the clerk, which is running, and one for each scheduler.
std::shared_ptr<Engine> make_threaded_engine(const RuntimeOptions& options);

}  // namespace perdure::detail
