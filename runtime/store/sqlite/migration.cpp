// How a `Database` brings a store of an earlier version up to this one.

#include <csignal>

#include "runtime/store/sqlite/database.hpp"
#include "runtime/store/sqlite/locks.hpp"
#include "runtime/store/sqlite/tables.hpp"
#include "runtime/store/sqlite/task_row.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// Reading needs none of this, so a store of version 1 is read as it is.
///
/// The new name of the column keeps out a worker of version 1 that has checked the version and does
/// not hold a lock yet, as it may not in a store that has no log.
constexpr const char* changes_from_version_1 = R"(
ALTER TABLE worker RENAME COLUMN joins TO number;
ALTER TABLE messages ADD COLUMN idempotency_key TEXT NOT NULL DEFAULT '';
CREATE TABLE deferred (task INTEGER PRIMARY KEY);
PRAGMA user_version=2;
)";
static_assert(format_version == 2);

/// A process of version 1 that has the store open. It may have lost any of its locks to a step that
/// read the files, but it keeps its lock file open, and the kernel gives a lease only on a file
/// that nobody else has open.
std::optional<pid_t> user_of_lock_file(const std::filesystem::path& store) {
  const std::filesystem::path path = store.native() + "-lock";
  if (std::error_code error; !exists(path, error)) return std::nullopt;
  const LockedFile file{path};
  if (const auto lock = file.lock_of_others({0})) return lock->l_pid;
  // Opening the file meanwhile sends a signal, and this one is ignored by default.
  fcntl(file.descriptor(), F_SETSIG, SIGURG);
  if (fcntl(file.descriptor(), F_SETLEASE, F_WRLCK) != 0 && errno == EAGAIN) return 0;
  fcntl(file.descriptor(), F_SETLEASE, F_UNLCK);
  return std::nullopt;
}

/// Does for the tasks that have never run what a submission does now.
void skip_ids_of_orphans(Database& db) {
  for (const auto& id : db.column<std::string>("SELECT id FROM tasks WHERE generation = 0")) {
    if (const std::uint64_t last = last_sequence_under(db, id); last != 0) {
      db.execute("UPDATE tasks SET first_sequence = ? WHERE id = ?", last + 1, id);
    }
  }
}

}  // namespace

// Every SQLite connection to a database with a log holds a lock on it for as long as it is open. So
// the exclusive lock proves that there is no worker of the earlier version, no client, and no
// process that is yet to become either.
void Database::migrate() {
  const auto user = wait_out([&]() -> std::optional<pid_t> {
    close_handle();
    if (const auto lock = file_->lock_of_others(reader_bytes)) return lock->l_pid;
    if (const auto earlier = user_of_lock_file(path_)) return earlier;
    open_file_handle();
    waits_for_locks_ = false;
    const int status =
        sqlite3_exec(handle_.get(), "PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT",
                     nullptr, nullptr, nullptr);
    waits_for_locks_ = true;
    if ((status & 0xFF) == SQLITE_BUSY) return 0;
    if (status != SQLITE_OK) fail_with(status);
    return std::nullopt;
  });
  if (user) {
    fail(Errc::store_in_use, "cannot upgrade store ", name_, " to format version ", format_version,
         ": ", name_of_process(*user),
         " has it open; stop every worker and client of perdure 0.1, and any other program that "
         "uses the file");
  }
  run_script(file_settings);
  // Version 1 left deleted rows in the file. This comes first, so that a crash cannot skip it.
  run_script("VACUUM");
  run_script("BEGIN");
  run_script(changes_from_version_1);
  skip_ids_of_orphans(*this);
  run_script("COMMIT");
  close_handle();
}

}  // namespace perdure::detail::sqlite_store
