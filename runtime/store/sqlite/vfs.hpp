#pragma once

#include <sqlite3.h>

#include <memory>
#include <string>

#include "runtime/store/sqlite/locked_file.hpp"
#include "runtime/store/sqlite/log_index.hpp"

namespace perdure::detail::sqlite_store {

/// How one SQLite handle reaches a store. SQLite's default VFS reads and writes the files. This one
/// takes SQLite's locks as a `LockedFile`'s, and scrubs the pages that go into the store's file.
/// Handles that do not name it are not affected.
class Vfs : private sqlite3_vfs {
 public:
  explicit Vfs(LockedFile& store);
  Vfs(const Vfs&) = delete;
  Vfs& operator=(const Vfs&) = delete;
  ~Vfs();

  [[nodiscard]] const char* name() const { return zName; }
  /// Null unless the handle is using a log.
  [[nodiscard]] LogIndex* index() const { return index_.get(); }

 private:
  /// The store's own file, as SQLite has it.
  struct File;

  static int open(sqlite3_vfs* self, const char* path, sqlite3_file* file, int flags, int* opened);

  // These take SQLite's five levels of locks on the store's file.
  bool raise_lock(int level);
  void lower_lock(int level);

  LockedFile& store_;
  sqlite3_vfs* inner_;
  std::string name_;
  int lock_level_ = SQLITE_LOCK_NONE;
  std::unique_ptr<LogIndex> index_;
};

}  // namespace perdure::detail::sqlite_store
