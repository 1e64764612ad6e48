#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/store/batch.hpp"

namespace perdure::detail::sqlite_store {

class Database;
struct LogRecord;

/// The journals of one database, for use inside its transactions.
///
/// A commit costs by the pages that it changes. So all of its entries, of whatever tasks, go into
/// one row of `journal_log`. From time to time that table is sorted into `journal`, which has a row
/// for each stretch of a task's entries. What a task has in the log is its tail, and this class
/// keeps a copy of all tails.
class Journals {
 public:
  explicit Journals(Database& db) : db_(db) {}

  std::uint64_t length(TaskKey task);
  /// As `Connection::read_journal`.
  std::vector<Entry> read(TaskKey task, std::uint64_t from);

  /// Throws `Errc::invalid_argument` unless the entries continue the journal.
  void append(TaskKey task, std::span<const Entry> entries);
  /// As `Control::Action::retry` says.
  void revive_last_steps(TaskKey task);
  /// Deletes the tail, and up to `most_rows` of the rest. Returns whether all is gone.
  bool drop(TaskKey task, int most_rows = INT32_MAX);

  /// Moves every tail to `journal`, which also rids the log of those that were dropped.
  void sort_log();

  // Every transaction calls `ended`, and one that writes calls `flush` before it commits.
  void flush();
  void ended(bool committed) noexcept;
  /// For when the database's handle is closed.
  void forget() noexcept { version_.reset(); }

 private:
  struct Stretch {
    /// The position of the first entry, and the one after the last.
    std::uint64_t position = 0;
    std::uint64_t length = 0;
    std::string entries{};
  };

  /// Reads what other connections have logged.
  void catch_up();
  void apply(const LogRecord& record);
  void log(const LogRecord& record);
  void drop_tail(TaskKey task);
  void store(TaskKey task, const Stretch& stretch);
  std::vector<Entry> decode(const Stretch& stretch);

  Database& db_;
  std::map<TaskKey, Stretch> tails_;
  /// The rows of the log that `tails_` has, and their size.
  std::int64_t first_row_ = 0;
  std::int64_t last_row_ = 0;
  std::size_t log_bytes_ = 0;
  /// The records of this transaction's row, which `tails_` has already.
  std::string unflushed_;
  /// Set while `tails_` is sound: the commits of others that it has.
  std::optional<std::uint32_t> version_;
  bool has_changes_ = false;
};

}  // namespace perdure::detail::sqlite_store
