#include "runtime/store/sqlite/database.hpp"

#include "runtime/store/sql_constants.hpp"
#include "runtime/store/sqlite/locks.hpp"
#include "schema/base/assert.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// A check of the files costs a quarter of an unsynced commit. So only acknowledgements and
/// checkpoints always get one, and other transactions when this much time has passed.
constexpr std::chrono::milliseconds file_check_interval{1};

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
    const int status = sqlite3_prepare_v3(handle_.get(), with_constants(sql).c_str(), -1,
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
  if (path_.empty()) return;
  {
    const std::lock_guard turn{mutex_};
    prepare(Purpose::writing);
  }
  explaining([&] { lock_as_worker(*file_); }, "cannot run the tasks of store ", name_);
}

void Database::dismiss_worker() {
  if (file_) unlock_as_worker(*file_);
}

void Database::prepare(Purpose purpose) {
  if (!watch_ && !path_.empty()) open_file(purpose);
  if (fault_ || std::chrono::steady_clock::now() - files_checked_at_ >= file_check_interval) {
    check_files();
  }
}

void Database::check_files() {
  if (!watch_) return;
  if (!fault_) {
    files_checked_at_ = std::chrono::steady_clock::now();
    fault_ = watch_->find_fault();
    if (!fault_) return;
    // Closing would remove whatever is at the paths of the log and its index now.
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // This saves the commits of a deleted log, completes a file that was moved, and keeps the log
    // from being applied to a file that has taken its place.
    if (fault_->is_readable) try_to_empty_log();
  }
  fail(Errc::io, "cannot use store ", name_, ": ", fault_->description,
       fault_->is_readable ? "; restart every process that uses the store"
                           : "; stop every process that uses the store, and restore it");
}

Database::Counters Database::read_counters() {
  return {value<std::int64_t>("SELECT seq FROM sqlite_sequence WHERE name = 'tasks'").value_or(0),
          value<std::int64_t>("SELECT max(number) FROM journal_log").value_or(0)};
}

void Database::check_counters() {
  const std::uint32_t now = version().of_others;
  if (std::exchange(counters_version_, now) == now) return;
  const auto [task, row] = read_counters();
  if (task >= acknowledged_.first && row >= acknowledged_.second) return;
  fault_ = {"an older state was restored into it while it was open", true};
  check_files();
}

void Database::begin_write(bool sync) {
  std::optional<HeldLock> gate;
  if (file_) {
    // This pragma acts when it is compiled, so it cannot be cached.
    if (sync != syncing_)
      run_script(sync ? "PRAGMA synchronous=FULL" : "PRAGMA synchronous=NORMAL");
    syncing_ = sync;
    gate.emplace(*file_, gate_byte);
  }
  execute("BEGIN IMMEDIATE");
  try {
    if (watch_) check_counters();
  } catch (...) {
    end_transaction();
    throw;
  }
}

sqlite3_file* Database::log_file() {
  sqlite3_file* log = nullptr;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
  return file_ && log != nullptr && log->pMethods != nullptr ? log : nullptr;
}

void Database::finish_write() {
  if (log_is_in_doubt_) rewrite_log();
  if (syncing_ && !folder_is_synced_ && file_) sync_folder();
  journals_.flush();
  log_pages_ = 0;
  ++commits_;
  const Counters counters = syncing_ && watch_ ? read_counters() : acknowledged_;
  execute("COMMIT");
  acknowledged_ = counters;
  journals_.ended(true);

  if (syncing_ && log_pages_ == 0) {
    // SQLite syncs nothing for an empty commit, but what this one read may not be durable yet.
    if (sqlite3_file* const log = log_file()) {
      const int status = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
      if (status != SQLITE_OK) fail_with(status);
    }
  }

  if (syncing_) check_files();
  keep_log_short();
}

void Database::end_transaction() noexcept {
  journals_.ended(false);
  if (sqlite3_get_autocommit(handle_.get()) == 0) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
  if (file_ && !watch_) close_file();
}

Transaction::Transaction(Database& database, Kind kind)
    : database_(database), turn_(database.mutex_) {
  database.prepare(kind == Kind::read ? Database::Purpose::reading : Database::Purpose::writing);
  database.version_.reset();
  if (kind == Kind::read) {
    database.execute("BEGIN");
  } else {
    database.begin_write(kind == Kind::synced_write);
  }
}

}  // namespace perdure::detail::sqlite_store
