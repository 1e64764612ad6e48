#include "runtime/store/sqlite/locked_file.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

constexpr ByteRange whole_file{0, 0};

struct flock lock_on(ByteRange bytes, short type) {
  return {.l_type = type,
          .l_whence = SEEK_SET,
          .l_start = bytes.start,
          .l_len = bytes.length,
          .l_pid = 0};
}

bool set_lock(int descriptor, int command, ByteRange bytes, short type) {
  auto lock = lock_on(bytes, type);
  return fcntl(descriptor, command, &lock) == 0;
}

bool is_locked_by_others(int descriptor) {
  auto lock = lock_on(whole_file, F_WRLCK);
  return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int open_for_locking(const std::filesystem::path& path, const LockedFile* sibling) {
  int descriptor = open(path.c_str(),
                        O_RDWR | O_CLOEXEC | O_NOFOLLOW | (sibling != nullptr ? O_CREAT : 0), 0600);
  if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
    // What the program prints would go into the store.
    close(std::exchange(descriptor, fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  }
  if (descriptor < 0) fail_on_file("open", path);
  struct stat model {};
  if (sibling != nullptr && lseek(descriptor, 0, SEEK_END) == 0 &&
      fstat(sibling->descriptor(), &model) == 0) {
    // As SQLite does for its log, so that a command run as root does not lock the service out.
    std::ignore = fchown(descriptor, model.st_uid, model.st_gid);
    fchmod(descriptor, model.st_mode & 0666);
  }
  return descriptor;
}

}  // namespace

void fail_on_file(const char* operation, const std::filesystem::path& path) {
  const int cause = errno;
  const bool may_pass = cause == ENOSPC || cause == EDQUOT || cause == EMFILE || cause == ENFILE ||
                        cause == ENOMEM || cause == ENOLCK;
  fail(may_pass ? Errc::unavailable : Errc::io, "cannot ", operation, " ", printable(path.native()),
       ": ", std::generic_category().message(cause));
}

/// One of the process's descriptors. The program may have the store open through SQLite too, and
/// closing a descriptor would drop the locks of that connection. So one that is no longer needed
/// stays open, for the next user of its file, until the file has no locks.
struct LockedFile::Opened {
  struct Registry {
    std::mutex mutex;
    std::list<Opened> all;
  };

  /// Never destroyed, because a static object may hold a connection.
  static Registry& registry() {
    static auto* const instance = [] {
      auto* const made = new Registry;
      pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
                     close_in_child);
      return made;
    }();
    return *instance;
  }

  static void close_in_child() {
    for (Opened& one : registry().all) {
      if (one.descriptor >= 0) close(std::exchange(one.descriptor, -1));
    }
    registry().mutex.unlock();
  }

  int descriptor = -1;
  FileId id{};
  bool is_used = true;
};

LockedFile::LockedFile(std::filesystem::path path, const LockedFile* sibling)
    : path_(std::move(path)) {
  auto& [mutex, all] = Opened::registry();
  const std::lock_guard guard{mutex};
  struct stat found {};
  if (stat(path_.c_str(), &found) == 0) {
    const auto spare = std::ranges::find_if(all, [&](const Opened& one) {
      return !one.is_used && one.descriptor >= 0 && one.id == FileId{found.st_dev, found.st_ino};
    });
    if (spare != all.end()) {
      opened_ = &*spare;
      opened_->is_used = true;
      return;
    }
  }
  const int descriptor = open_for_locking(path_, sibling);
  fstat(descriptor, &found);
  opened_ = &all.emplace_back(Opened{descriptor, {found.st_dev, found.st_ino}});
}

LockedFile::~LockedFile() {
  if (descriptor() >= 0) {
    for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
    unlock(whole_file);
  }
  auto& [mutex, all] = Opened::registry();
  const std::lock_guard guard{mutex};
  opened_->is_used = false;
  all.remove_if([](const Opened& one) {
    if (one.is_used || is_locked_by_others(one.descriptor)) return false;
    if (one.descriptor >= 0) close(one.descriptor);
    return true;
  });
}

FileId LockedFile::id() const { return opened_->id; }

int LockedFile::descriptor() const { return opened_->descriptor; }

struct stat LockedFile::status() const {
  struct stat found {};
  if (fstat(descriptor(), &found) != 0) fail_on_file("examine", path_);
  return found;
}

bool LockedFile::try_lock(ByteRange bytes, LockMode mode) {
  if (set_lock(descriptor(), F_OFD_SETLK, bytes, static_cast<short>(mode))) return true;
  if (errno != EAGAIN && errno != EACCES) fail_on_file("lock", path_);
  return false;
}

void LockedFile::lock(ByteRange bytes, LockMode mode) {
  while (!set_lock(descriptor(), F_OFD_SETLKW, bytes, static_cast<short>(mode))) {
    if (errno != EINTR) fail_on_file("lock", path_);
  }
}

void LockedFile::unlock(ByteRange bytes) noexcept {
  set_lock(descriptor(), F_OFD_SETLK, bytes, F_UNLCK);
}

std::optional<struct flock> LockedFile::lock_of_others(ByteRange bytes) const {
  auto lock = lock_on(bytes, F_WRLCK);
  if (fcntl(descriptor(), F_OFD_GETLK, &lock) != 0) fail_on_file("lock", path_);
  return lock.l_type != F_UNLCK ? std::optional{lock} : std::nullopt;
}

std::byte* LockedFile::map(off_t offset, std::size_t size) {
  // A child would keep the locks through its copy of the mapping, so no fork may come between.
  const std::lock_guard guard{Opened::registry().mutex};
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), offset);
  if (start == MAP_FAILED) fail_on_file("map", path_);
  madvise(start, size, MADV_DONTFORK);
  return mappings_.emplace_back(static_cast<std::byte*>(start), size).data();
}

}  // namespace perdure::detail::sqlite_store
