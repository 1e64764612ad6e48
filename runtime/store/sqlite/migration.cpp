// How a `Database` brings a store of an earlier version up to this one.

#include "runtime/store/sqlite/database.hpp"
#include "runtime/store/sqlite/locks.hpp"
#include "runtime/store/sqlite/tables.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// Reading needs none of this, so a store of version 1 is read as it is.
///
/// The new name of the column keeps out a worker of version 1 that has checked the version and does
/// not hold a lock yet, as it may not in a store that has no log.
constexpr const char* changes_from_version_1 = R"(
BEGIN;
ALTER TABLE worker RENAME COLUMN joins TO number;
ALTER TABLE messages ADD COLUMN idempotency_key TEXT NOT NULL DEFAULT '';
CREATE TABLE deferred (task INTEGER PRIMARY KEY);
PRAGMA user_version=2;
COMMIT;
)";
static_assert(format_version == 2);

}  // namespace

// Every SQLite connection to a database with a log holds a lock on it for as long as it is open. So
// the exclusive lock proves that there is no worker of the earlier version, no client, and no
// process that is yet to become either.
void Database::migrate() {
  const auto user = wait_out([&]() -> std::optional<pid_t> {
    close_handle();
    if (const auto lock = file_->lock_of_others(reader_bytes)) return lock->l_pid;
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
  run_script(changes_from_version_1);
  close_handle();
}

}  // namespace perdure::detail::sqlite_store
