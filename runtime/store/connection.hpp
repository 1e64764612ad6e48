#pragma once

#include <perdure/store.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/store/batch.hpp"
#include "runtime/store/records.hpp"

namespace perdure::detail {

/// The one interface of every store. Any thread may call it, and calls take turns.
///
/// Every call throws `Errc::unavailable`, naming the store and the cause, if it may work later: the
/// disk is full, or the server is away. The connection stays usable. Waiting for another process's
/// lock is never an error. Names and payloads have been checked by the caller.
class Connection {
 public:
  /// Throws `Errc::unrecognized` for something that is not a store, which is left untouched,
  /// `unsupported` for a newer version, `io`, `unavailable`, and `invalid_argument` for `Store{}`.
  static std::shared_ptr<Connection> open(const Store& store);

  [[nodiscard]] static Store store(std::function<std::shared_ptr<Connection>()> connect);
  [[nodiscard]] static bool is_given(const Store& store) { return store.connect_ != nullptr; }

  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// Applies all of `batch` or none. After `Errc::unavailable`, whose outcome may be unknown, the
  /// connection's next commit must be of the same batch, and it then takes effect exactly once.
  virtual Committed commit(const Batch& batch) = 0;

  virtual std::optional<TaskRecord> find(std::string_view id) = 0;
  /// In the order of their keys.
  virtual std::vector<TaskRecord> list(const TaskFilter& filter) = 0;
  /// Those of `tasks` that have ended, are diverged or crashed, or have been pruned.
  virtual std::vector<TaskKey> settled_among(std::span<const TaskKey> tasks) = 0;

  /// The input of the current run. Like the reads below, it gives nothing for an unknown task.
  virtual std::string read_input(TaskKey task) = 0;
  virtual std::optional<Standing> read_standing(TaskKey task) = 0;
  std::string read_result(TaskKey task) { return read_standing(task).value_or(Standing{}).result; }
  /// The entries from position `from`: at least one if there is one, and no more than about a
  /// thousand, or 16 MiB.
  virtual std::vector<Entry> read_journal(TaskKey task, std::uint64_t from) = 0;
  virtual std::optional<StoredSnapshot> read_snapshot(TaskKey task) = 0;
  /// With the first `limit` of the messages that come after number `after`.
  virtual Inbox read_inbox(TaskKey task, std::uint64_t after, std::uint32_t limit) = 0;
  Inbox read_inbox(TaskKey task, std::uint64_t after) {
    return read_inbox(task, after, UINT32_MAX);
  }
  /// All published values, or only the one named.
  virtual std::map<std::string, std::string> read_published(
      TaskKey task, std::optional<std::string_view> name) = 0;

  /// Deletes the tasks that ended before `before`, with all that belongs to them, in transactions
  /// short enough not to hold up a worker. Only `filter`'s statuses, name, queue and id prefix
  /// apply. Returns how many.
  virtual std::uint64_t prune(TimePoint before, const TaskFilter& filter) = 0;

  virtual void limit_queue(std::string_view queue, const QueueLimits& limits) = 0;
  /// A paused queue starts no task. Those that have started go on.
  virtual void pause_queue(std::string_view queue, bool paused) = 0;
  /// Those that have limits, a pause or unfinished tasks, by name.
  virtual std::vector<QueueRecord> queues() = 0;
  virtual std::vector<BuildRecord> builds() = 0;
  /// Every name that a worker has ever defined, in order.
  virtual std::vector<std::string> definitions() = 0;

  /// Makes this connection a worker's, which the calls below need. Among the worker's names, tasks
  /// that are diverged or deferred, or that crashed in another build, become claimable again.
  ///
  /// Where a store has one worker at a time, this throws `Errc::store_in_use`, or else frees at
  /// once every task that the last one held.
  virtual void join(const Worker& worker) = 0;

  /// Keeps the worker's leases alive, cancels tasks whose deadline has passed, and claims up to
  /// `max_claims` tasks with about 64 MiB of input at most: first started ones that are due, then
  /// pending ones as their queues allow. A claim need not be synced. With nothing to do, it is
  /// cheap and writes nothing but the occasional renewal. `concurrency_per_worker` holds back
  /// started tasks too. flow.hpp gives the order of starts.
  virtual Poll poll(TimePoint now, std::size_t max_claims) = 0;

  /// How a worker waits: it polls when `descriptor`, unless that is -1, becomes readable, and at
  /// least every `interval`. A poll drains the descriptor, and may change it.
  struct Wakeup {
    int descriptor = -1;
    Duration interval{};
  };
  virtual Wakeup wakeup() = 0;

  /// Counts a crash, durably. The process is dying, and `commit` may have been left unfinished.
  virtual void record_crash(const Crash& crash) = 0;

  /// Frees every task that the worker still holds, for others to claim at once.
  virtual void leave() = 0;
};

/// A SQLite store that lives in memory, for as long as a copy of it or a connection to it does.
/// After a `leave`, or a `join` without one as if after a crash, it can be joined again.
Store memory_store();

}  // namespace perdure::detail
