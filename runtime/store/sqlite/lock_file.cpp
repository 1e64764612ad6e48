#include "runtime/store/sqlite/lock_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <fstream>
#include <list>
#include <mutex>
#include <thread>

#include "schema/printable.hpp"
#include "schema/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

constexpr off_t worker_byte = 0;
// Not adjacent, so that the kernel never merges and splits the two.
constexpr off_t gate_byte = 2;

constexpr std::chrono::seconds wait_for_any_worker{1};
constexpr std::chrono::seconds wait_for_dying_worker{60};

struct flock one_byte(off_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
}

bool set_lock(int descriptor, int command, off_t byte, short type) {
  auto range = one_byte(byte, type);
  return fcntl(descriptor, command, &range) == 0;
}

/// A killed process keeps its locks while its memory is freed or dumped, which can take long.
bool is_dying(pid_t process) {
  std::ifstream status{concat("/proc/", process, "/status")};
  for (std::string line; std::getline(status, line);) {
    if (line == "CoreDumping:\t1") return true;
    if (line.starts_with("ShdPnd:")) {
      return (std::stoull(line.substr(7), nullptr, 16) >> (SIGKILL - 1) & 1) != 0;
    }
  }
  return false;
}

}  // namespace

struct LockFile::Shared {
  struct Registry {
    std::mutex mutex;
    std::list<Shared> files;
  };

  /// Never destroyed, because a static object may hold a connection.
  static Registry& registry() {
    static auto* const instance = new Registry;
    return *instance;
  }

  std::filesystem::path path;
  int descriptor = -1;
  struct stat identity {};
  std::size_t users = 0;
  std::mutex gate;
  /// This process's id while one of its connections is the worker. A forked child has another.
  std::atomic<pid_t> worker = 0;
};

void fail_on_file(const char* operation, const std::filesystem::path& path) {
  const int cause = errno;
  const bool may_pass = cause == ENOSPC || cause == EDQUOT || cause == EMFILE || cause == ENFILE ||
                        cause == ENOMEM || cause == ENOLCK;
  fail(may_pass ? Errc::unavailable : Errc::io, "cannot ", operation, " ", printable(path.native()),
       ": ", std::generic_category().message(cause));
}

LockFile::LockFile(const std::filesystem::path& store) {
  const std::filesystem::path path = store.native() + "-lock";
  auto& [mutex, files] = Shared::registry();
  const std::lock_guard guard{mutex};

  struct stat found {};
  const bool existed = stat(path.c_str(), &found) == 0;
  const auto same = std::ranges::find_if(files, [&](const Shared& file) {
    return existed && file.identity.st_dev == found.st_dev && file.identity.st_ino == found.st_ino;
  });
  if (same != files.end()) {
    shared_ = &*same;
  } else {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (descriptor < 0) fail_on_file("open the store's lock file", path);
    if (!existed && stat(store.c_str(), &found) == 0) {
      // As SQLite does for its log, so that a command run as root does not lock the service out.
      std::ignore = fchown(descriptor, found.st_uid, found.st_gid);
      fchmod(descriptor, found.st_mode & 0666);
    }
    shared_ = &files.emplace_back();
    shared_->path = path;
    shared_->descriptor = descriptor;
    fstat(descriptor, &shared_->identity);
  }
  ++shared_->users;
}

LockFile::~LockFile() {
  dismiss_worker();
  auto& [mutex, files] = Shared::registry();
  const std::lock_guard guard{mutex};
  if (--shared_->users != 0) return;
  close(shared_->descriptor);
  files.remove_if([&](const Shared& file) { return &file == shared_; });
}

void LockFile::lock() {
  std::unique_lock among_threads{shared_->gate};
  while (!set_lock(shared_->descriptor, F_SETLKW, gate_byte, F_WRLCK)) {
    // The kernel takes a process's threads for one, and so sees deadlocks between two stores.
    if (errno != EINTR && errno != EDEADLK) fail_on_file("lock", shared_->path);
    std::this_thread::yield();
  }
  among_threads.release();
}

void LockFile::unlock() {
  set_lock(shared_->descriptor, F_SETLK, gate_byte, F_UNLCK);
  shared_->gate.unlock();
}

void LockFile::admit_worker() {
  if (has_worker_) return;
  const pid_t self = getpid();
  if (shared_->worker.exchange(self) == self) {
    fail(Errc::store_in_use, "another runtime in this process is running its tasks");
  }
  const auto began = std::chrono::steady_clock::now();
  while (!set_lock(shared_->descriptor, F_SETLK, worker_byte, F_WRLCK)) {
    auto holder = one_byte(worker_byte, F_WRLCK);
    if ((errno != EAGAIN && errno != EACCES) || fcntl(shared_->descriptor, F_GETLK, &holder) != 0) {
      shared_->worker = 0;
      fail_on_file("lock", shared_->path);
    }
    const auto waited = std::chrono::steady_clock::now() - began;
    if (holder.l_type != F_UNLCK && waited > wait_for_any_worker &&
        (waited > wait_for_dying_worker || !is_dying(holder.l_pid))) {
      if (set_lock(shared_->descriptor, F_SETLK, worker_byte, F_WRLCK)) break;
      shared_->worker = 0;
      // A process in another PID namespace has no number here.
      fail(Errc::store_in_use,
           holder.l_pid > 0 ? concat("process ", holder.l_pid) : "another process",
           " is running its tasks; stop that first, or submit to it without starting a runtime");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  has_worker_ = true;
}

void LockFile::dismiss_worker() {
  if (!has_worker_) return;
  set_lock(shared_->descriptor, F_SETLK, worker_byte, F_UNLCK);
  shared_->worker = 0;
  has_worker_ = false;
}

}  // namespace perdure::detail::sqlite_store
