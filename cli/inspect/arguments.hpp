#pragma once

#include "cli/common/arguments.hpp"

namespace perdure::detail {

void add_inspect(CLI::App& parent);

}  // namespace perdure::detail
