#pragma once

#include "cli/common/arguments.hpp"

namespace perdure::detail::tasks {

void add_tasks(CLI::App& parent);

}  // namespace perdure::detail::tasks
