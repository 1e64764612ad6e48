#pragma once

#include <string>

#include "runtime/task/execution.hpp"

namespace perdure::detail {

/// A run of a task as a store or a file has it.
struct RecordedRun {
  std::string id;
  std::string name;
  std::string input;
  Sequence first_sequence = 1;
  Journal journal;
  TaskStatus status = TaskStatus::running;
  /// If it has ended.
  std::string result;
};

/// Re-executes `run` on this thread, up to its journal's end or its own. Returns how the code and
/// the record differ, or nothing if they do not.
std::string reexecute(const Definition& definition, RecordedRun run, std::size_t stack_bytes);

}  // namespace perdure::detail
