#pragma once

#include <memory>
#include <string>

#include "runtime/engine/task_host.hpp"
#include "runtime/task/execution.hpp"
#include "runtime/trace/task_events.hpp"

namespace perdure::detail {

/// A claimed task, in memory, with the rest of its journal still to be applied.
struct Recovery {
  std::shared_ptr<Execution> execution;
  RecoveryRoute route = RecoveryRoute::start;
  /// Why no snapshot was used.
  std::string reason{};
  /// The journal's length at the snapshot, or 0.
  std::uint64_t position = 0;
};

/// Resumes the task's snapshot if that can be done, and otherwise starts its body from the top.
/// Throws what the store throws, and what starting an `Execution` throws.
Recovery recover(const TaskHost& host, const Claim& claim);

/// A task's journal in the store.
Journal stored_journal(std::shared_ptr<Connection> store, TaskKey task, std::uint64_t length);

}  // namespace perdure::detail
