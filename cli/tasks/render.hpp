#pragma once

// What several commands print.

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "cli/query/task_report.hpp"
#include "schema/base/json_text.hpp"

namespace perdure::detail::tasks {

using Json = nlohmann::json;

/// Prints an object, with the version added.
void print_json(Json object);
/// A stored payload's value, which is null if there is none. Throws `Errc::corrupt`.
Json payload_json(std::string_view payload);
/// ISO 8601 in UTC, or null.
Json time_json(std::optional<TimePoint> time);
Json record_json(const TaskRecord& task);

/// To the second, in UTC.
std::string time_text(TimePoint time);
/// As `Task "order-17"`, safe to print.
std::string titled(std::string_view noun, std::string_view name);
}  // namespace perdure::detail::tasks
