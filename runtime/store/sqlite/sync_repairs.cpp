// Two kinds of failed sync after which SQLite alone would call a later commit durable when it is
// not.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/store/sqlite/database.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

// SQLite syncs the folder for a new log too, but ignores the outcome.
void Database::sync_folder() {
  const int folder = open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int cause = folder < 0 || fsync(folder) != 0 ? errno : 0;
  if (folder >= 0) close(folder);
  // Some folders cannot be read, and some file systems cannot sync one.
  if (cause != 0 && cause != EACCES && cause != EINVAL) {
    fail(Errc::unavailable, "cannot use store ", name_,
         ": syncing its folder failed: ", std::generic_category().message(cause));
  }
  folder_is_synced_ = true;
}

// Linux marks pages clean when writing them fails. The next sync would then succeed, and leave on
// the disk a gap in the log, at which recovery stops.
void Database::rewrite_log() {
  const auto check = [&](int status) {
    if (status != SQLITE_OK) fail_with(status);
  };
  if (sqlite3_file* const log = log_file()) {
    sqlite3_int64 size = 0;
    check(log->pMethods->xFileSize(log, &size));
    std::vector<char> piece(64 * 1024);
    for (sqlite3_int64 offset = 0; offset < size; offset += std::ssize(piece)) {
      const auto count =
          static_cast<int>(std::min<sqlite3_int64>(size - offset, std::ssize(piece)));
      check(log->pMethods->xRead(log, piece.data(), count, offset));
      check(log->pMethods->xWrite(log, piece.data(), count, offset));
    }
  }
  log_is_in_doubt_ = false;
}

}  // namespace perdure::detail::sqlite_store
