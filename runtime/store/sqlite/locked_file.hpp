#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace perdure::detail::sqlite_store {

/// Tells a file from every other, for as long as it is open.
struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  friend bool operator==(const FileId&, const FileId&) = default;
};

struct ByteRange {
  off_t start = 0;
  /// With 0, the range has no end.
  off_t length = 1;
};

enum class LockMode : short { shared = F_RDLCK, exclusive = F_WRLCK };

/// An open file with locks that last until they are released, or until this object or its process
/// ends. No child process keeps them.
///
/// They are open file description locks. A process loses all its POSIX record locks on a file when
/// it closes any descriptor of that file, as a step that copies the store's folder would. The two
/// kinds exclude each other, so these work beside any other user of SQLite.
class LockedFile {
 public:
  /// With `sibling`, a missing file is created with that one's owner and permissions.
  explicit LockedFile(std::filesystem::path path, const LockedFile* sibling = nullptr);
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] FileId id() const;
  /// It is -1 in a forked child.
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] struct stat status() const;

  /// Replaces any lock that this object has on those bytes.
  bool try_lock(ByteRange bytes, LockMode mode);
  /// Waits as long as it takes.
  void lock(ByteRange bytes, LockMode mode);
  void unlock(ByteRange bytes) noexcept;
  /// One of the locks that others have on those bytes.
  [[nodiscard]] std::optional<struct flock> lock_of_others(ByteRange bytes) const;

  /// Shares a part of the file as memory, until this object ends.
  std::byte* map(off_t offset, std::size_t size);

 private:
  struct Opened;

  std::filesystem::path path_;
  Opened* opened_ = nullptr;
  std::vector<std::span<std::byte>> mappings_;
};

/// Waits for an exclusive lock, and holds it.
class HeldLock {
 public:
  HeldLock(LockedFile& file, ByteRange bytes) : file_(file), bytes_(bytes) {
    file.lock(bytes, LockMode::exclusive);
  }
  HeldLock(const HeldLock&) = delete;
  HeldLock& operator=(const HeldLock&) = delete;
  ~HeldLock() { file_.unlock(bytes_); }

 private:
  LockedFile& file_;
  ByteRange bytes_;
};

/// Throws `Errc::unavailable` if `errno` is a shortage that may pass, and otherwise `Errc::io`.
[[noreturn]] void fail_on_file(const char* operation, const std::filesystem::path& path);

}  // namespace perdure::detail::sqlite_store
