#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/tasks/commands.hpp"
#include "cli/tasks/open_commands.hpp"
#include "runtime/store/connection.hpp"
#include "snapshot/inspect/backtrace.hpp"

namespace perdure::detail::tasks {

struct SnapshotPart {
  std::string build_id;
  std::uint64_t position = 0;
  std::uint64_t bytes = 0;
  std::vector<inspect::ShownFrame> frames{};
  /// Why there are no frames, if it cannot be read.
  std::string damage{};
};

/// All that `perdure tasks show` says of one run of a task.
struct TaskReport {
  TaskRecord task;
  /// Whether any worker has ever defined the task's name.
  bool is_defined = false;
  std::string input;
  /// As `Connection::read_result`.
  std::string result;
  std::map<std::string, std::string> published;
  std::vector<Message> inbox;
  /// Empty once the task has ended.
  std::vector<OpenCommand> open_commands;
  /// The page that was asked for.
  std::vector<Entry> history;
  std::optional<SnapshotPart> snapshot;
};

TaskReport report_on_task(Connection& store, const ShowCommand& command);

/// Unless `full`, long payloads and lists are cut short.
std::string report_text(const TaskReport& report, bool full);

}  // namespace perdure::detail::tasks
