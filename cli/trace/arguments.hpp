#pragma once

#include "cli/common/arguments.hpp"

namespace perdure::detail {

void add_trace(CLI::App& parent);

}  // namespace perdure::detail
