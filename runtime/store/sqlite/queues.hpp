#pragma once

// The queues' limits, counts and lanes. A lane is the ready tasks of one queue, key and name, and
// its row names the first of them. Choosing a task thus never passes over one that cannot start.

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/store/records.hpp"
#include "runtime/store/sqlite/task_row.hpp"

namespace perdure::detail::sqlite_store {

struct QueueRow : QueueRecord {
  /// Greater for the queue that started a task more recently.
  std::int64_t served = 0;
};

QueueRow load_queue(Database& db, std::string_view name);
std::vector<QueueRecord> queues_in_use(Database& db);
void set_limits(Database& db, std::string_view queue, const QueueLimits& limits);
void set_paused(Database& db, std::string_view queue, bool paused);
void drop_unused_queues(Database& db);

/// Follows a change to a task, whose row has been written.
void account_for(Database& db, const TaskState& before, const TaskRow& task);

/// How many of the queue's tasks the worker holds, if the queue limits that, and otherwise 0.
std::uint64_t held_under_limit(Database& db, const QueueRow& queue);
/// The first time at which the queue's rate allows a start.
TimePoint next_start_at(Database& db, const QueueRow& queue);
/// Counts a start against the rate, and sends the key and the queue to the back of their lines.
void record_start(Database& db, const QueueRow& queue, std::string_view key, TimePoint now,
                  std::int64_t served);

}  // namespace perdure::detail::sqlite_store
