#pragma once

// What one commit changes.

#include <perdure/error.hpp>
#include <perdure/task_info.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/store/entry.hpp"

namespace perdure::detail {

/// A task's number in its store, which is never given to another, even after pruning.
enum class TaskKey : std::int64_t {};

/// The right to write to a task. Each claim raises the generation, which ends every older lease.
struct Lease {
  TaskKey task{};
  std::uint64_t generation = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is in code that the compiler writes.
  friend auto operator<=>(const Lease&, const Lease&) = default;
};

/// Makes a task, unless `id` has one. Then it is `Errc::conflict` if the name differs, or the first
/// input does by `same_payload`.
///
/// A child's id is by default its parent's, a slash and a sequence number, and a child may outlive
/// an earlier task of this id. So the new task's first sequence number is past every number of up
/// to 15 digits that follows its id and a slash in another task's id, alone or before another
/// slash.
struct Submission {
  std::string id;
  std::string name;
  std::string input;
  /// The new task's owner cookie, which is not 0.
  std::uint64_t cookie = 0;
  SubmitOptions options{};
  /// If set, and workers have joined the store but none ever defined `name`: `Errc::unknown_task`,
  /// listing the names that there are.
  bool check_name = true;
};

/// Adds a signal to a task's inbox, unless the task has ever had one with the same name and key.
/// Otherwise it is `Errc::invalid_state` if the task has ended.
struct Signal {
  std::string id;
  std::string name;
  std::string payload;
  /// Empty for none.
  std::string idempotency_key{};
};

/// An operator's order to one task.
struct Control {
  enum class Action : std::uint8_t {
    /// Sets `Inbox::cancel_requested`, wakes the task, and lifts a pause. A task that has not
    /// started ends as cancelled at once. It changes nothing a second time, or after the end.
    /// A diverged or crashed task stays parked, and sees the request when it runs again.
    cancel,
    /// Ends any unfinished task as cancelled, running none of its code, and ends its lease.
    terminate,
    /// The task is not claimed until `resume`. Its owner sees `Inbox::paused`, and releases it.
    /// It is `Errc::invalid_state` for a task that has ended, or is diverged or crashed.
    pause,
    /// Changes nothing unless the task is paused. One that has started can be claimed at once.
    resume,
    /// Makes a diverged, crashed or failed task claimable, with its crash count at 0. For a failed
    /// one, each `step_failed` after the last timer, signal, cancellation or command other than
    /// `log` becomes `step_revived`. Any
    /// other status is `Errc::invalid_state`. A failed task is `pending` again, so that its queue's
    /// limits hold, and counts as not started until it is claimed.
    retry,
  };

  std::string id;
  Action action = Action::cancel;
};

/// An id that no task has is `Errc::unknown_task`.
using Request = std::variant<Submission, Signal, Control>;

struct Reply {
  /// If set, the request changed nothing. The rest of the batch is not affected.
  std::optional<Error> error{};
  /// False if the request had been made before, or had nothing to do.
  bool changed = false;
  TaskKey task{};
  std::uint64_t cookie = 0;
};

/// A child, and the parent's command that made it. If its id is taken (by whatever task) or its
/// name is unknown, the parent gets a `child_failed` message instead.
struct Spawn {
  Submission child;
  std::uint64_t sequence = 0;
};

struct StoredSnapshot {
  std::string build_id;
  /// How many of the journal's entries there were.
  std::uint64_t position = 0;
  /// The runtime's own state for the task, a `perdure.v1.TaskProgress`.
  std::string progress;
  /// A snapshot file's content, of at most `max_snapshot_bytes` before it is signed.
  std::vector<std::byte> image;
};

inline constexpr std::size_t max_snapshot_bytes = std::size_t{768} << 20;

/// Gives the task up. It can be claimed at `wake_at`, or as soon as its `Inbox::version` is past
/// `inbox_version`, which may be so already.
struct Release {
  std::optional<TimePoint> wake_at{};
  std::uint64_t inbox_version = 0;
};

/// Begins the next run: drops the journal and the snapshot, keeps the inbox and published values,
/// cancels and detaches unfinished attached children, and releases the task to be claimed at once.
struct Continuation {
  std::string input;
  std::uint64_t first_sequence = 0;
  /// The latest time that the task has had.
  TimePoint clock{};
};

/// Gives up a task whose run has no entries, and whose input this build cannot read. It is
/// `pending` again, with `reason` as its result, and counts as not started. It is claimed next
/// where a diverged task would be revived, and then loses that result.
///
/// A pause stays in force. A task whose cancellation has been requested ends as cancelled instead,
/// like any other that has not started.
struct Deferral {
  /// A `Failure`.
  std::string reason;
};

/// Gives the task up with the status `diverged`, or one that has ended.
///
/// An end also drops the snapshot, cancels unfinished attached children as `Action::cancel` does,
/// and sends the result to the parent, if the task is attached and the parent has not ended or has
/// failed. `Action::terminate`, and the cancelling of a task that has not started, do all that too.
/// A task is detached once it has ended, so a parent hears from it once, even if it is retried.
/// A conclusion lifts a pause.
struct Conclusion {
  TaskStatus status = TaskStatus::succeeded;
  /// The result, or a `Failure`.
  std::string result;
};

/// An owner's changes to one task, which apply in the order of the members, or not at all if the
/// lease has ended.
struct TaskWrite {
  Lease lease;
  /// They continue the journal.
  std::vector<Entry> entries{};
  /// Replaces this run's input with the same value, spelled so that more builds can read it. A
  /// repeated submission is still compared with the first input.
  std::optional<std::string> input{};
  /// The numbers of messages to remove from the inbox.
  std::vector<std::uint64_t> consumed{};
  /// Those of `consumed` that are signals which the task did not take. Their idempotency keys can
  /// be used again.
  std::vector<std::uint64_t> set_aside{};
  std::vector<Spawn> spawns{};
  /// The sequence numbers of spawns whose children no longer depend on this task.
  std::vector<std::uint64_t> detached{};
  /// Cancels the attached children that were spawned by a sequence number below this.
  std::uint64_t cancel_children_before = 0;
  std::map<std::string, std::string> published{};
  /// Replaces the one before, and clears `Claim::distrust_snapshot`.
  std::optional<StoredSnapshot> snapshot{};
  std::variant<std::monostate, Release, Continuation, Conclusion, Deferral> then{};

  [[nodiscard]] bool only_appends() const {
    return !input && consumed.empty() && spawns.empty() && detached.empty() &&
           cancel_children_before == 0 && published.empty() && !snapshot &&
           std::holds_alternative<std::monostate>(then);
  }
};

struct Batch {
  /// The time of all that the store itself dates.
  TimePoint now;
  /// Applied first, in order.
  std::vector<Request> requests{};
  /// Applied in order. A task may have several.
  std::vector<TaskWrite> writes{};
  /// If false, the commit need only outlast the process, not the machine.
  bool sync = true;
};

struct Committed {
  /// One for each request.
  std::vector<Reply> replies;
  /// Those of the writes that were dropped.
  std::vector<Lease> lost;
};

}  // namespace perdure::detail
