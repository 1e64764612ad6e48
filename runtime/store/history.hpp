#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/store/connection.hpp"

namespace perdure::detail {

/// One run of one task, with all that re-executing it needs.
struct History {
  std::string id;
  std::string name;
  TaskStatus status = TaskStatus::pending;
  std::string input;
  std::uint64_t first_sequence = 1;
  std::vector<Entry> entries;
  /// As `Connection::read_result`.
  std::string result;
};

/// The reverse of `to_string`.
[[nodiscard]] std::optional<TaskStatus> task_status_named(std::string_view name);

/// Streams a task's current run as a history file, as it is now; the task may go on meanwhile.
///
/// Throws `Errc::invalid_state` if it is retried or continues as new meanwhile, `unknown_task` if
/// it is pruned, `corrupt` and `io`. What was written then lacks its last line.
void write_history(std::ostream& out, Connection& store, const TaskRecord& task);

/// Throws `Errc::io`, `unrecognized`, `truncated`, `corrupt` or `unsupported`, naming the line.
History read_history(const std::filesystem::path& path);

}  // namespace perdure::detail
