#pragma once

#include <string>

#include "cli/query/task_store.hpp"

namespace perdure::detail::tasks {

/// With `full`, no payload or list is cut short.
std::string report_text(const query::TaskReport& report, bool full);

}  // namespace perdure::detail::tasks
