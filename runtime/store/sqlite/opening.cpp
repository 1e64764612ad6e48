// How a `Database` finds, recognizes and creates its file.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "runtime/store/sql_constants.hpp"
#include "runtime/store/sqlite/database.hpp"
#include "runtime/store/sqlite/locks.hpp"
#include "runtime/store/sqlite/tables.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// Makes an empty, private file, unless there is one. SQLite's would be readable by everyone.
void ensure_file(const std::filesystem::path& path) {
  struct stat found {};
  if (stat(path.c_str(), &found) != 0) {
    if (errno != ENOENT) fail_on_file("open store", path);
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0 && errno == ENOENT) {
      fail(Errc::io, "cannot create store ", printable(path.native()),
           ": its folder does not exist");
    }
    if (descriptor < 0) fail_on_file("create store", path);
    close(descriptor);
  } else if (!S_ISREG(found.st_mode)) {
    fail(Errc::unrecognized, printable(path.native()), " is not a perdure store: it is ",
         S_ISDIR(found.st_mode) ? "a folder, and a store is one file" : "not a regular file");
  } else if (faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK, AT_EACCESS) != 0) {
    fail_on_file("open store", path);
  }
}

void wait_a_moment(int attempts) {
  std::this_thread::sleep_for(std::chrono::microseconds{std::min(attempts + 1, 50) * 20});
}

}  // namespace

Database::Database() : name_("in memory") {
  open_handle(":memory:", nullptr);
  create_tables();
}

Database::Database(const std::filesystem::path& path)
    : name_(printable(path.native())), named_path_(path) {
  ensure_file(path);
  std::error_code error;
  path_ = std::filesystem::canonical(path, error);
  if (error) fail(Errc::io, "cannot locate store ", name_, ": ", error.message());
  open_file(Purpose::reading);
  if (!watch_) close_file();
}

// Unless this sets `watch_`, the store has an earlier version, and stays locked for one reading.
void Database::open_file(Purpose purpose) try {
  close_file();
  file_.emplace(path_);
  if (const auto links = file_->status().st_nlink; links > 1) {
    fail(Errc::io, "cannot use store ", name_, ": its file has ", links,
         " hard links, and each name would get a log of its own; remove the others, and use a "
         "symbolic link or a copy");
  }
  file_->lock(opening_byte, LockMode::exclusive);
  explaining([&] { FileWatch::check_others(*file_); }, "cannot use store ", name_);
  open_file_handle();
  check_header();
  run_script(file_settings);

  // The tables are made before there is a log, so that the file's own header identifies it.
  const auto stored_version = [&] {
    return value<std::int64_t>("PRAGMA user_version").value_or(0);
  };
  if (stored_version() == 0) {
    begin_write(true);
    if (!exists("SELECT 1 FROM sqlite_schema")) create_tables();
    finish_write();
  }
  const std::int64_t version = stored_version();
  check_version(version);
  if (version < format_version) {
    if (purpose == Purpose::reading) return;
    migrate();
    open_file_handle();
    run_script(file_settings);
  }
  use_log();
  // The log is made after the tables.
  folder_is_synced_ = false;
  watch_.emplace(*file_, *vfs_->index(), named_path_);
  check_files();
  file_->unlock(opening_byte);
} catch (...) {
  close_file();
  throw;
}

void Database::close_file() noexcept {
  try {
    // A reader may have kept the log from being emptied when the fault was found.
    if (fault_ && fault_->is_readable && file_->descriptor() >= 0) try_to_empty_log();
    check_files();
  } catch (const std::exception&) {
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  }
  watch_.reset();
  fault_.reset();
  close_handle();
  file_.reset();
}

void Database::open_file_handle() {
  vfs_.emplace(*file_);
  open_handle(path_.c_str(), vfs_->name());
}

void Database::close_handle() noexcept {
  journals_.forget();
  statements_.clear();
  handle_.reset();
  vfs_.reset();
}

void Database::open_handle(const char* filename, const char* vfs) {
  sqlite3* handle = nullptr;
  // An application may have made a shared cache the default, which would bypass the locks.
  const int status =
      sqlite3_open_v2(filename, &handle,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE, vfs);
  handle_.reset(handle);
  if (status != SQLITE_OK) fail_with(status);
  sqlite3_extended_result_codes(handle, 1);
  // Without this, a statement whose values might suit a partial index is compiled for each use.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_QPSG, 1, nullptr);
  sqlite3_busy_handler(
      handle,
      [](void* self, int attempts) {
        if (!static_cast<Database*>(self)->waits_for_locks_) return 0;
        wait_a_moment(attempts);
        return 1;
      },
      this);
}

// Any statement could change another program's database, by recovering its log.
void Database::check_header() {
  std::array<char, 100> header{};
  const ssize_t size = pread(file_->descriptor(), header.data(), header.size(), 0);
  if (size < 0) fail_on_file("read store", path_);
  if (size == 0) return;
  const auto number_at = [&](std::size_t offset) {
    std::int64_t number = 0;
    for (const char byte : std::span{header}.subspan(offset, 4)) {
      number = number << 8 | static_cast<unsigned char>(byte);
    }
    return number;
  };
  // The power failed while the tables were being made, and SQLite's journal will undo that.
  const std::string journal = path_.native() + "-journal";
  if (header == decltype(header){} && access(journal.c_str(), F_OK) == 0) return;
  if (!std::string_view{header.data(), header.size()}.starts_with("SQLite format 3")) {
    fail(Errc::unrecognized, name_, " is not a perdure store: it is not a SQLite database");
  }
  if (number_at(68) != application_id) {
    fail(Errc::unrecognized, name_, " is not a perdure store: it is another program's SQLite ",
         "database; give perdure a file of its own");
  }
  check_version(number_at(60));
}

void Database::check_version(std::int64_t version) const {
  if (version >= first_format_version && version <= format_version) return;
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  fail(Errc::unsupported, "store ", name_, " has format version ", version,
       ", and this perdure reads versions ", first_format_version, " to ", format_version,
       version > format_version ? "; use a newer perdure" : "");
}

void Database::create_tables() {
  run_script(concat("PRAGMA application_id=", application_id, "; PRAGMA user_version=",
                    format_version, ";", with_constants(table_definitions))
                 .c_str());
}

void Database::use_log() {
  // SQLite does not wait for others who are making the same change.
  for (int attempts = 0;; ++attempts) {
    const int status =
        sqlite3_exec(handle_.get(), "PRAGMA journal_mode=WAL", nullptr, nullptr, nullptr);
    if (status == SQLITE_OK) break;
    if ((status & 0xFF) != SQLITE_BUSY) fail_with(status);
    wait_a_moment(attempts);
  }
  // The log and its index are opened by the first read.
  execute("PRAGMA user_version");
  if (vfs_->index() == nullptr) {
    fail(Errc::io, "cannot use store ", name_, ": SQLite cannot keep a write-ahead log there");
  }
  run_script(
      "PRAGMA journal_size_limit=16777216; PRAGMA cache_size=-16384; PRAGMA temp_store=MEMORY");
  sqlite3_wal_hook(
      handle_.get(),
      [](void* self, sqlite3*, const char*, int pages) {
        static_cast<Database*>(self)->log_pages_ = pages;
        return SQLITE_OK;
      },
      this);
}

}  // namespace perdure::detail::sqlite_store
