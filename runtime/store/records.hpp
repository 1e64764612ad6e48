#pragma once

// What is read from a store.

#include <perdure/task_info.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/store/batch.hpp"

namespace perdure::detail {

/// A task, without its payloads.
struct TaskRecord {
  TaskKey key{};
  std::string id;
  std::string name;
  TaskStatus status = TaskStatus::pending;
  std::uint64_t cookie = 0;
  /// 0 until the first claim.
  std::uint64_t generation = 0;
  SubmitOptions options;
  /// The id of the task that spawned it, or empty.
  std::string parent;
  /// The `Worker::id` that holds it now, or empty.
  std::string owner;
  /// The build of the last worker to claim it.
  std::string build_id;
  /// 1, and one more after each continuation.
  std::uint64_t run = 1;
  std::uint64_t first_sequence = 1;
  /// The length of this run's journal.
  std::uint64_t entries = 0;
  std::optional<std::uint64_t> snapshot_position;
  bool cancel_requested = false;
  std::uint32_t crashes = 0;
  TimePoint submitted_at;
  /// When a task that nobody holds can next be claimed, if a time is set.
  std::optional<TimePoint> wake_at;
  std::optional<TimePoint> ended_at;
};

/// A task's status and its result, as they were at one moment.
struct Standing {
  TaskStatus status = TaskStatus::pending;
  /// That of a task that has ended, or the `Failure` of one that is diverged, crashed or deferred.
  std::string result;
};

/// Empty members match every task.
struct TaskFilter {
  std::vector<TaskStatus> statuses{};
  std::string name{};
  std::string queue{};
  std::string id_prefix{};
  std::optional<TimePoint> submitted_since{};
  std::optional<TimePoint> submitted_before{};
  /// Only tasks with a greater key, for paging.
  TaskKey after{};
  std::size_t limit = 100;
};

struct Message {
  enum class Kind : std::uint8_t { signal = 1, child_succeeded, child_failed };

  /// Rises in the order in which one task's messages were committed.
  std::uint64_t number = 0;
  Kind kind = Kind::signal;
  /// A signal's name.
  std::string name;
  /// For a child, the sequence number of its spawn.
  std::uint64_t sequence = 0;
  std::string payload;
  TimePoint sent_at;
};

/// What others have told a task, as of one moment.
struct Inbox {
  /// 0 at first. It rises with each message, which takes it as its number, and with each change to
  /// the two flags.
  std::uint64_t version = 0;
  bool cancel_requested = false;
  bool paused = false;
  /// Those not consumed, in order.
  std::vector<Message> messages;
};

struct Worker {
  /// Differs for each run of each process.
  std::string id;
  std::string build_id;
  /// The definitions that it can run.
  std::vector<std::string> names;
  /// How long a shared store waits for a silent worker before others may claim its tasks.
  Duration lease = std::chrono::seconds{15};
};

struct Claim {
  Lease lease;
  std::string id;
  std::string name;
  std::uint64_t cookie = 0;
  /// That of the current run.
  std::string input;
  std::uint64_t first_sequence = 1;
  std::uint64_t entries = 0;
  /// Whether this run has been claimed before.
  bool started = false;
  /// The build that wrote its snapshot, if it has one.
  std::optional<std::string> snapshot_build_id;
  /// The task's body crashed after a resume from that snapshot.
  bool distrust_snapshot = false;
  std::uint64_t inbox_version = 0;
  /// That of the last `Continuation`.
  TimePoint clock{};
  /// Its queue has a `concurrency_per_worker`, so another task may be waiting for its place.
  bool has_scarce_place = false;
};

/// What a worker has to do.
struct Poll {
  std::vector<Claim> claims;
  /// Its tasks whose inbox has changed since it claimed them, or was last told.
  std::vector<Lease> notified;
  /// Its tasks that were terminated, or that it no longer holds for any other reason but its own
  /// writes. Each is listed at least once.
  std::vector<Lease> lost;
  /// The next time at which a poll will find a task that it can claim or a deadline, if no other
  /// commit comes first. With `max_claims` at 0, only deadlines count. It is never
  /// late, and may be early. It is not after the poll's `now` only if there is more to do at once.
  std::optional<TimePoint> next_at;
};

struct Crash {
  Lease lease;
  /// For people: the signal, and whether it was in the body or in a step.
  std::string cause;
  bool distrust_snapshot = false;
  /// The task is parked as `crashed` at this many crashes with no step succeeding between them.
  std::uint32_t limit = 3;
};

struct QueueRecord {
  std::string name;
  QueueLimits limits;
  bool paused = false;
  /// Tasks that have not started.
  std::uint64_t pending = 0;
  /// Tasks that count against `limits.concurrency`.
  std::uint64_t started = 0;
};

/// How many started, unfinished tasks were last claimed by one build.
struct BuildRecord {
  std::string build_id;
  std::uint64_t tasks = 0;
};

}  // namespace perdure::detail
