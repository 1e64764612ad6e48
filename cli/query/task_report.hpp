#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/query/open_commands.hpp"
#include "runtime/store/records.hpp"
#include "snapshot/inspect/backtrace.hpp"

namespace perdure::detail::query {

struct SnapshotPart {
  std::string build_id;
  std::uint64_t position = 0;
  std::uint64_t bytes = 0;
  std::vector<inspect::ShownFrame> frames{};
  /// Why there are no frames, if it cannot be read.
  std::string damage{};
};

/// All that is known of one run of a task.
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

}  // namespace perdure::detail::query
