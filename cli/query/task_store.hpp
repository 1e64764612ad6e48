#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/query/task_report.hpp"

namespace perdure::detail {
class Connection;
}

namespace perdure::detail::query {

[[nodiscard]] TimePoint now();

enum class IfMissing : std::uint8_t { refuse, create };

/// How many tasks to ask a store for at a time.
inline constexpr std::size_t tasks_per_read = 1000;

struct TaskPage {
  std::vector<TaskRecord> tasks;
  /// The next page's `TaskFilter::after`, if there are more.
  std::optional<TaskKey> next;
};

/// How far a task has come.
struct TaskProgress {
  TaskRecord task;
  /// Its result or its `Failure`, once it has ended or is parked.
  std::optional<std::string> result{};
  /// Why the workers that have seen a pending task could not start it.
  std::optional<std::string> deferral{};
};

/// What an operator can ask of a store, and do to it. Answers are plain data, and nothing here
/// prints. Any thread may call it. Every member throws `Error`, with `Errc::unknown_task` for an id
/// that the store lacks.
class TaskStore {
 public:
  /// `location` is a file, or what libpq takes. No error holds a password.
  explicit TaskStore(const std::string& location, IfMissing if_missing = IfMissing::refuse);

  [[nodiscard]] TaskRecord find(std::string_view id) const;
  /// At most `filter.limit` tasks, which is at least 1, and at most `tasks_per_read`.
  [[nodiscard]] TaskPage list(TaskFilter filter) const;
  /// Gives `take` every task that `filter` matches, whatever its limit.
  void for_each(TaskFilter filter, const std::function<void(const TaskRecord&)>& take) const;
  [[nodiscard]] TaskProgress progress(std::string_view id) const;
  /// With `entries` of its history: those from position `from`, or else the last.
  [[nodiscard]] TaskReport report(std::string_view id, std::optional<std::uint64_t> from,
                                  std::uint64_t entries) const;
  /// As `detail::write_history`.
  void write_history(std::ostream& out, const TaskRecord& task) const;
  [[nodiscard]] std::optional<StoredSnapshot> snapshot(const TaskRecord& task) const;
  [[nodiscard]] std::vector<BuildRecord> builds() const;

  // These return whether anything changed. Payloads are canonical JSON.
  /// The submission gets its cookie here.
  bool submit(Submission submission);
  bool signal(Signal signal);
  bool control(Control control);

  /// Deletes the tasks that ended before `before`, and returns how many.
  std::uint64_t prune(TimePoint before, const TaskFilter& filter);
  [[nodiscard]] std::uint64_t count_prunable(TimePoint before, const TaskFilter& filter) const;

  /// Those that have limits, a pause or unfinished tasks.
  [[nodiscard]] std::vector<QueueRecord> queues() const;
  [[nodiscard]] std::optional<QueueRecord> find_queue(std::string_view name) const;
  void limit_queue(std::string_view name, const QueueLimits& limits);
  void pause_queue(std::string_view name, bool paused);

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace perdure::detail::query
