#pragma once

#include <filesystem>

namespace perdure::detail::sqlite_store {

/// The empty file beside a store whose locks order its writers and admit one worker.
///
/// They are POSIX record locks, which die with their process and which no child inherits. Closing
/// any descriptor drops all of a process's locks on that file, so the process has one descriptor
/// for it, and the store's own file is left to SQLite.
class LockFile {
 public:
  /// Creates it if needed, with the permissions of `store`, which has no symbolic link in it.
  explicit LockFile(const std::filesystem::path& store);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  /// The gate, which a writer holds while it waits for SQLite's write lock. A writer that has just
  /// committed thus cannot overtake one that is waiting.
  void lock();
  void unlock();

  /// Throws `Errc::store_in_use`, after giving a dying worker time to let go.
  void admit_worker();
  void dismiss_worker();

 private:
  struct Shared;

  Shared* shared_ = nullptr;
  bool has_worker_ = false;
};

/// Throws `Errc::unavailable` if `errno` is a shortage that may pass, and otherwise `Errc::io`.
[[noreturn]] void fail_on_file(const char* operation, const std::filesystem::path& path);

}  // namespace perdure::detail::sqlite_store
