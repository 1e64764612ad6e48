#include "runtime/store/sqlite/locks.hpp"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// Every worker's lock includes this byte. The kernel does not say who holds such a lock, so its
/// range does: it starts a process id before this byte, and ends a PID namespace's inode after it.
constexpr off_t worker_byte = off_t{1} << 40;

ByteRange worker_bytes(pid_t process) {
  struct stat pid_namespace {};
  stat("/proc/self/ns/pid", &pid_namespace);
  return {worker_byte - process, process + 1 + static_cast<off_t>(pid_namespace.st_ino)};
}

/// A process in another PID namespace has no number here.
pid_t worker_with(const struct flock& lock) {
  const auto process = static_cast<pid_t>(worker_byte - lock.l_start);
  return worker_bytes(process).length == lock.l_len ? process : 0;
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

void lock_as_worker(LockedFile& store) {
  const pid_t self = getpid();
  const auto other = wait_out([&]() -> std::optional<pid_t> {
    while (!store.try_lock(worker_bytes(self), LockMode::exclusive)) {
      const auto lock = store.lock_of_others({worker_byte});
      if (!lock) continue;
      if (worker_with(*lock) != self) return worker_with(*lock);
      fail(Errc::store_in_use, "another runtime in this process is running its tasks");
    }
    return std::nullopt;
  });
  if (other) {
    fail(Errc::store_in_use, name_of_process(*other),
         " is running its tasks; stop that first, or submit to it without starting a runtime");
  }
}

void unlock_as_worker(LockedFile& store) { store.unlock(worker_bytes(getpid())); }

std::optional<pid_t> wait_out(const std::function<std::optional<pid_t>()>& obstacle) {
  using namespace std::chrono_literals;
  const auto began = std::chrono::steady_clock::now();
  for (auto patience = 1s;; std::this_thread::sleep_for(2ms)) {
    const auto waited = std::chrono::steady_clock::now() - began;
    const std::optional<pid_t> process = obstacle();
    if (!process || waited > patience) return process;
    if (waited < 60s && is_dying(*process)) {
      patience = std::chrono::ceil<std::chrono::seconds>(waited) + 1s;
    }
  }
}

std::string name_of_process(pid_t process) {
  return process > 0 ? concat("process ", process) : "another process";
}

}  // namespace perdure::detail::sqlite_store
