#include "runtime/store/sqlite/database.hpp"

#include "schema/assert.hpp"
#include "schema/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// After a crash SQLite reads all of its log before anything else, at about a millisecond for 500
/// pages.
constexpr int checkpoint_pages = 500;
/// Twice the size to which `journal_size_limit` cuts a log that starts over.
constexpr int oversized_log_pages = 8192;

Errc code_for(int status) {
  switch (status & 0xFF) {
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
      return Errc::unavailable;
    case SQLITE_TOOBIG:
      return Errc::limit_exceeded;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_CONSTRAINT:
    case SQLITE_ERROR:  // The tables are not those of this version.
      return Errc::corrupt;
    default:
      return Errc::io;
  }
}

}  // namespace

void Database::fail_with(int status) {
  if (status == SQLITE_IOERR_FSYNC) log_is_in_doubt_ = true;
  sqlite3* const handle = handle_.get();
  std::string cause =
      sqlite3_extended_errcode(handle) == status ? sqlite3_errmsg(handle) : sqlite3_errstr(status);
  Errc code = code_for(status);
  const int system_error = sqlite3_system_errno(handle);
  if (system_error != 0 && ((status & 0xFF) == SQLITE_IOERR || status == SQLITE_CANTOPEN)) {
    cause += ": " + std::generic_category().message(system_error);
    if (system_error == ENOSPC || system_error == EDQUOT) code = Errc::unavailable;
  }
  fail(code, "cannot use store ", name_, ": ", cause);
}

sqlite3_stmt* Database::statement(std::string_view sql) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    const int status = sqlite3_prepare_v3(handle_.get(), sql.data(), static_cast<int>(sql.size()),
                                          SQLITE_PREPARE_PERSISTENT, &prepared, nullptr);
    if (status != SQLITE_OK) fail_with(status);
    found = statements_.emplace(sql, prepared).first;
  }
  // A second execution would take over the rows of the first.
  PERDURE_ASSERT(sqlite3_stmt_busy(found->second.get()) == 0, "already running: ", sql);
  return found->second.get();
}

void Database::run_script(const char* sql) {
  const int status = sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr);
  if (status != SQLITE_OK) fail_with(status);
}

Database::Version Database::version() {
  if (!version_) version_ = {commits_, value<std::uint32_t>("PRAGMA data_version").value_or(0)};
  return *version_;
}

void Database::admit_worker() {
  if (!lock_file_) return;
  LockFile& file = *lock_file_;
  explaining([&] { file.admit_worker(); }, "cannot run the tasks of store ", name_);
}

void Database::dismiss_worker() {
  if (lock_file_) lock_file_->dismiss_worker();
}

void Database::begin_write(bool sync) {
  std::unique_lock<LockFile> gate;
  if (lock_file_) {
    // This pragma acts when it is compiled, so it cannot be cached.
    if (sync != syncing_)
      run_script(sync ? "PRAGMA synchronous=FULL" : "PRAGMA synchronous=NORMAL");
    syncing_ = sync;
    gate = std::unique_lock{*lock_file_};
  }
  execute("BEGIN IMMEDIATE");
}

sqlite3_file* Database::log_file() {
  sqlite3_file* log = nullptr;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
  return lock_file_ && log != nullptr && log->pMethods != nullptr ? log : nullptr;
}

void Database::finish_write() {
  if (log_is_in_doubt_) rewrite_log();
  if (syncing_ && !folder_is_synced_ && lock_file_) sync_folder();
  journals_.flush();
  log_pages_ = 0;
  ++commits_;
  execute("COMMIT");
  journals_.ended(true);

  if (syncing_ && log_pages_ == 0) {
    // SQLite syncs nothing for an empty commit, but what this one read may not be durable yet.
    if (sqlite3_file* const log = log_file()) {
      const int status = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
      if (status != SQLITE_OK) fail_with(status);
    }
  }

  if (log_pages_ >= checkpoint_pages) {
    // The commit stands whatever happens here, and the next one tries again.
    waits_for_locks_ = false;
    const int status = sqlite3_wal_checkpoint_v2(
        handle_.get(), "main",
        log_pages_ >= oversized_log_pages ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE,
        nullptr, nullptr);
    if (status == SQLITE_IOERR_FSYNC) log_is_in_doubt_ = true;
    waits_for_locks_ = true;
  }
}

void Database::roll_back() noexcept {
  journals_.ended(false);
  if (sqlite3_get_autocommit(handle_.get()) != 0) return;
  sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

Transaction::Transaction(Database& database, Kind kind)
    : database_(database), turn_(database.mutex_) {
  database.version_.reset();
  if (kind == Kind::read) {
    database.execute("BEGIN");
  } else {
    database.begin_write(kind == Kind::synced_write);
  }
}

}  // namespace perdure::detail::sqlite_store
