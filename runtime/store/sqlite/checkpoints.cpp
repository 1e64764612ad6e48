// How a `Database` copies its log into its file. `LogIndex` keeps writers away meanwhile.

#include <chrono>
#include <thread>

#include "runtime/store/sqlite/database.hpp"
#include "runtime/store/sqlite/locks.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// After a crash SQLite reads all of its log before anything else, at about a millisecond for 500
/// pages.
constexpr int checkpoint_pages = 500;
/// Twice the size to which `journal_size_limit` cuts a log that starts over.
constexpr int oversized_log_pages = 8192;

}  // namespace

int Database::checkpoint(int mode) {
  waits_for_locks_ = false;
  const int status = sqlite3_wal_checkpoint_v2(handle_.get(), "main", mode, nullptr, nullptr);
  waits_for_locks_ = true;
  if (status == SQLITE_IOERR_FSYNC) log_is_in_doubt_ = true;
  return status;
}

void Database::keep_log_short() {
  if (log_pages_ < checkpoint_pages) return;
  check_files();
  // The commit stands whatever happens here, and the next one tries again.
  checkpoint(log_pages_ >= oversized_log_pages ? SQLITE_CHECKPOINT_TRUNCATE
                                               : SQLITE_CHECKPOINT_PASSIVE);
  // The watch must see the file as the checkpoint left it, to notice another change.
  check_files();
}

int Database::try_to_empty_log() {
  const HeldLock gate{*file_, gate_byte};
  // This waits for the last writer that passed the gate.
  int status = sqlite3_exec(handle_.get(), "BEGIN IMMEDIATE; ROLLBACK", nullptr, nullptr, nullptr);
  if (status != SQLITE_OK) return status;
  // Readers that come later do not use the log, and the earlier ones get about 10 ms to finish.
  for (int attempts = 1; attempts <= 10; ++attempts) {
    status = checkpoint(SQLITE_CHECKPOINT_TRUNCATE);
    if ((status & 0xFF) != SQLITE_BUSY) break;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return status;
}

bool Database::empty_log() {
  for (int attempts = 0; attempts < 50; ++attempts) {
    if (attempts != 0) std::this_thread::sleep_for(std::chrono::milliseconds{90});
    const std::lock_guard turn{mutex_};
    if (!watch_) return true;
    check_files();
    const int status = try_to_empty_log();
    if ((status & 0xFF) == SQLITE_BUSY) continue;
    if (status != SQLITE_OK) fail_with(status);
    // The cached pages are not scrubbed, and would go into the log again. Other handles drop
    // theirs.
    sqlite3_db_release_memory(handle_.get());
    check_files();
    return true;
  }
  return false;
}

}  // namespace perdure::detail::sqlite_store
