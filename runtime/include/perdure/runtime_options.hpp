#pragma once

#include <perdure/snapshot.hpp>
#include <perdure/store.hpp>
#include <perdure/task_info.hpp>
#include <perdure/trace.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace perdure {

/// When a task is snapshotted, besides at `Context::checkpoint`, eviction and shutdown. 0 turns a
/// rule off. The rules are put off so that snapshots take at most a tenth of a task's time.
struct SnapshotPolicy {
  /// Journal entries since the last snapshot.
  std::uint64_t entries = 1000;
  /// Time in the task's own code since the last snapshot.
  Duration cpu_time = std::chrono::seconds{1};
  /// Time that the task has spent in its present wait.
  Duration idle = std::chrono::milliseconds{200};
  /// Fails a task whose snapshot is refused, rather than rely on its journal alone.
  bool required = false;
  /// As in `SnapshotOptions` and `ResumeOptions`.
  bool keep_unreachable = false;
  bool checks = true;
  /// Signs each snapshot for its task and position. One that these keys did not sign for that place
  /// is not read, and its task recovers from its journal. With none, the key is derived from the
  /// executable's content, so give keys if someone who can write the store can also get the
  /// program.
  SnapshotKeys keys{};
};

/// Something that a runtime did or met.
struct RuntimeEvent {
  /// Later releases add values.
  enum class Kind : std::uint8_t {
    log,                      ///< `detail` is the task's line.
    snapshot_taken,           ///< It will be stored with the task's next commit.
    snapshot_refused,         ///< `detail` says why.
    recovered_from_snapshot,  ///< After a restart or an eviction.
    recovered_from_journal,   ///< `detail` says why no snapshot was used.
    step_retried,             ///< `detail` has the step and its error.
    signal_rejected,          ///< `detail` has the signal and what is wrong with it.
    evicted,
    diverged,  ///< `detail` shows both sides.
    ended,     ///< `detail` is the status, and for a failure its message.
    lease_lost,
    store_unavailable,  ///< `detail` has the cause. Work waits. There is no task.
    store_available,
    trace_unavailable,  ///< Its disk was full when the runtime was made, so there is no trace.
    input_unreadable,   ///< The task waits for a build that can read it. `detail` says why.
    unsafe_state,       ///< The body has changed outside state that it reads. `detail` names that.
  };

  Kind kind = Kind::log;
  std::string task_id;
  std::string task_name;
  std::string detail;
};

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(RuntimeEvent::Kind kind);

struct RuntimeCounters {
  // Since the runtime was made.
  std::uint64_t tasks_started = 0;
  std::uint64_t tasks_ended = 0;
  std::uint64_t tasks_diverged = 0;
  std::uint64_t step_attempts = 0;
  std::uint64_t step_retries = 0;
  std::uint64_t snapshots_taken = 0;
  std::uint64_t snapshots_refused = 0;
  std::uint64_t recoveries_from_snapshot = 0;
  std::uint64_t recoveries_from_journal = 0;
  std::uint64_t evictions = 0;
  std::uint64_t commits = 0;

  // Now.
  std::uint64_t resident_tasks = 0;
  std::uint64_t resident_bytes = 0;
  /// Tasks that wait for a scheduler thread, and attempts that wait for a step thread.
  std::uint64_t ready_tasks = 0;
  std::uint64_t queued_steps = 0;
};

struct RuntimeOptions {
  Store store{};
  /// The folder for this process's trace. If empty, there is none. Only the process's user can read
  /// the trace.
  std::filesystem::path trace_dir{};
  TraceOptions trace{};

  /// Threads for tasks' own code. 0 is one for each processor, up to 8.
  unsigned scheduler_threads = 0;
  /// The most steps that run at once. Threads are made as they are needed.
  unsigned step_threads = 128;
  /// Past this, the tasks that have waited longest are evicted to the store.
  std::size_t memory_budget_bytes = std::size_t{256} << 20;
  /// As `CoroutineOptions::stack_bytes`.
  std::size_t stack_bytes = std::size_t{1} << 20;
  SnapshotPolicy snapshots{};

  /// A task is parked after crashing the process this many times in a row.
  std::uint32_t max_crashes = 3;
  /// How long the destructor lets running steps finish.
  Duration shutdown_grace = std::chrono::seconds{10};
  /// How long a client's call waits for a store that is unavailable. Tasks wait for ever.
  Duration store_timeout = std::chrono::seconds{30};
  /// On a shared store, how long a silent worker keeps its tasks.
  Duration lease = std::chrono::seconds{15};
  /// Tasks are deleted this long after their end, which frees their ids. 0 keeps them.
  Duration retention{};

  /// Called on the runtime's threads, several at once. It must be quick, and must not call the
  /// runtime except for `counters`. What it throws is dropped.
  std::function<void(const RuntimeEvent&)> on_event{};
  /// Replaces the wall clock, for tests. It is called on the runtime's threads, several at once. If
  /// it steps forward, the waits that it has passed end within about a second.
  std::function<AnyTimePoint()> clock{};
};

}  // namespace perdure
