#pragma once

// The values of `perdure tasks`' arguments. Each function throws `Error`.

#include <string>
#include <string_view>
#include <vector>

#include "cli/tasks/commands.hpp"

namespace perdure::detail::tasks {

/// As `parse_duration`.
[[nodiscard]] Duration duration_from(std::string_view text);
/// A time, or a duration back from now.
[[nodiscard]] TimePoint past_time_from(std::string_view text);
/// A time, or a duration on from now.
[[nodiscard]] TimePoint future_time_from(std::string_view text);

/// `100/s`, `5/10m`, or `0` for no limit.
[[nodiscard]] Rate rate_from(std::string_view text);

/// Names with commas between them, where `unfinished` and `ended` each stand for several.
[[nodiscard]] std::vector<TaskStatus> statuses_from(std::string_view text);

/// Canonical JSON. `what` is as in "the input".
[[nodiscard]] std::string read_payload(const PayloadSource& source, std::string_view what);

}  // namespace perdure::detail::tasks
