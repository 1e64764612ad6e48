// The calls that take and give back locks and descriptors.

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdio>

#include "runtime/memory/context.hpp"
#include "runtime/outside/c_library/deadline.hpp"
#include "runtime/process/holdings.hpp"
#include "runtime/process/wrap.hpp"

namespace {

using perdure::detail::Address;
using perdure::detail::address_of;
using perdure::detail::memory_context;
using perdure::detail::RealDeadline;
using perdure::detail::running_holdings;

int note_lock(int status, const volatile void* lock, Address site) {
  if (status == 0 && running_holdings != nullptr) {
    running_holdings->locked(address_of(lock), site);
  }
  return status;
}

void note_unlock(const volatile void* lock) {
  if (running_holdings != nullptr) running_holdings->unlocked(address_of(lock));
}

/// What a coroutine opens on the process heap, as in `outside`, belongs to the process.
int note_open(int descriptor, Address site) {
  if (descriptor >= 0 && running_holdings != nullptr && memory_context.heap != nullptr) {
    running_holdings->opened(descriptor, site);
  }
  return descriptor;
}

FILE* note_open(FILE* file, Address site) {
  if (file != nullptr) note_open(::fileno(file), site);
  return file;
}

DIR* note_open(DIR* folder, Address site) {
  if (folder != nullptr) note_open(::dirfd(folder), site);
  return folder;
}

int note_pair(int status, const int* descriptors, Address site) {
  if (status == 0) {
    note_open(descriptors[0], site);
    note_open(descriptors[1], site);
  }
  return status;
}

int note_control(int result, int command, Address site) {
  return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? note_open(result, site) : result;
}

void note_close(int descriptor) {
  if (running_holdings != nullptr) running_holdings->closed(descriptor);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists.
#define PERDURE_WRAP_LOCK(name, type)                               \
  PERDURE_WRAP(name, int, (type * lock)) {                          \
    return note_lock(__real_##name(lock), lock, PERDURE_CALL_SITE); \
  }
#define PERDURE_WRAP_TIMED_LOCK(name, type)                                \
  PERDURE_WRAP(name, int, (type * lock, const timespec* until)) {          \
    return note_lock(__real_##name(lock, until), lock, PERDURE_CALL_SITE); \
  }
#define PERDURE_WRAP_CLOCK_LOCK(name, type)                                        \
  PERDURE_WRAP(name, int, (type * lock, clockid_t id, const timespec* until)) {    \
    return note_lock(__real_##name(lock, id, RealDeadline{id, until}.get()), lock, \
                     PERDURE_CALL_SITE);                                           \
  }
#define PERDURE_WRAP_UNLOCK(name, type)    \
  PERDURE_WRAP(name, int, (type * lock)) { \
    note_unlock(lock);                     \
    return __real_##name(lock);            \
  }
#define PERDURE_WRAP_OPEN(name, result, parameters, arguments)    \
  PERDURE_WRAP(name, result, parameters) {                        \
    return note_open(__real_##name arguments, PERDURE_CALL_SITE); \
  }
#define PERDURE_WRAP_PAIR(name, parameters, arguments)                  \
  PERDURE_WRAP(name, int, parameters) {                                 \
    return note_pair(__real_##name arguments, pair, PERDURE_CALL_SITE); \
  }
#define PERDURE_WRAP_CONTROL(name)                                                                 \
  PERDURE_WRAP(name, int, (int descriptor, int command, long argument)) {                          \
    return note_control(__real_##name(descriptor, command, argument), command, PERDURE_CALL_SITE); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
PERDURE_WRAP_LOCK(pthread_mutex_lock, pthread_mutex_t)
PERDURE_WRAP_LOCK(pthread_mutex_trylock, pthread_mutex_t)
PERDURE_WRAP_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t)
PERDURE_WRAP_CLOCK_LOCK(pthread_mutex_clocklock, pthread_mutex_t)
PERDURE_WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t)
PERDURE_WRAP_LOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t)
PERDURE_WRAP_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t)
PERDURE_WRAP_CLOCK_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t)
PERDURE_WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t)
PERDURE_WRAP_LOCK(pthread_rwlock_trywrlock, pthread_rwlock_t)
PERDURE_WRAP_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t)
PERDURE_WRAP_CLOCK_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t)
PERDURE_WRAP_LOCK(pthread_spin_lock, pthread_spinlock_t)
PERDURE_WRAP_LOCK(pthread_spin_trylock, pthread_spinlock_t)
PERDURE_WRAP_UNLOCK(pthread_mutex_unlock, pthread_mutex_t)
PERDURE_WRAP_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)
PERDURE_WRAP_UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

// In Linux's 64-bit ABIs an optional argument travels in the same register as a declared one.
PERDURE_WRAP_OPEN(open, int, (const char* path, int flags, mode_t mode), (path, flags, mode))
PERDURE_WRAP_OPEN(open64, int, (const char* path, int flags, mode_t mode), (path, flags, mode))
PERDURE_WRAP_OPEN(__open_2, int, (const char* path, int flags), (path, flags))
PERDURE_WRAP_OPEN(__open64_2, int, (const char* path, int flags), (path, flags))
PERDURE_WRAP_OPEN(openat, int, (int at, const char* path, int flags, mode_t mode), (at, path, flags, mode))
PERDURE_WRAP_OPEN(openat64, int, (int at, const char* path, int flags, mode_t mode), (at, path, flags, mode))
PERDURE_WRAP_OPEN(creat, int, (const char* path, mode_t mode), (path, mode))
PERDURE_WRAP_OPEN(creat64, int, (const char* path, mode_t mode), (path, mode))
PERDURE_WRAP_OPEN(mkstemp, int, (char* name), (name))
PERDURE_WRAP_OPEN(mkstemp64, int, (char* name), (name))
PERDURE_WRAP_OPEN(dup, int, (int descriptor), (descriptor))
PERDURE_WRAP_OPEN(socket, int, (int domain, int type, int protocol), (domain, type, protocol))
PERDURE_WRAP_OPEN(accept, int, (int listener, sockaddr* peer, socklen_t* size), (listener, peer, size))
PERDURE_WRAP_OPEN(accept4, int, (int listener, sockaddr* peer, socklen_t* size, int flags), (listener, peer, size, flags))
PERDURE_WRAP_OPEN(eventfd, int, (unsigned count, int flags), (count, flags))
PERDURE_WRAP_OPEN(timerfd_create, int, (clockid_t id, int flags), (id, flags))
PERDURE_WRAP_OPEN(epoll_create1, int, (int flags), (flags))
PERDURE_WRAP_OPEN(memfd_create, int, (const char* name, unsigned flags), (name, flags))
PERDURE_WRAP_OPEN(fopen, FILE*, (const char* path, const char* mode), (path, mode))
PERDURE_WRAP_OPEN(fopen64, FILE*, (const char* path, const char* mode), (path, mode))
PERDURE_WRAP_OPEN(__openat_2, int, (int at, const char* path, int flags), (at, path, flags))
PERDURE_WRAP_OPEN(__openat64_2, int, (int at, const char* path, int flags), (at, path, flags))
PERDURE_WRAP_OPEN(mkostemp, int, (char* name, int flags), (name, flags))
PERDURE_WRAP_OPEN(mkostemp64, int, (char* name, int flags), (name, flags))
PERDURE_WRAP_OPEN(mkstemps, int, (char* name, int suffix), (name, suffix))
PERDURE_WRAP_OPEN(mkstemps64, int, (char* name, int suffix), (name, suffix))
PERDURE_WRAP_OPEN(mkostemps, int, (char* name, int suffix, int flags), (name, suffix, flags))
PERDURE_WRAP_OPEN(mkostemps64, int, (char* name, int suffix, int flags), (name, suffix, flags))
PERDURE_WRAP_OPEN(shm_open, int, (const char* name, int flags, mode_t mode), (name, flags, mode))
PERDURE_WRAP_OPEN(posix_openpt, int, (int flags), (flags))
PERDURE_WRAP_OPEN(epoll_create, int, (int size), (size))
PERDURE_WRAP_OPEN(inotify_init, int, (), ())
PERDURE_WRAP_OPEN(inotify_init1, int, (int flags), (flags))
PERDURE_WRAP_OPEN(signalfd, int, (int descriptor, const sigset_t* signals, int flags), (descriptor, signals, flags))
PERDURE_WRAP_OPEN(tmpfile, FILE*, (), ())
PERDURE_WRAP_OPEN(tmpfile64, FILE*, (), ())
PERDURE_WRAP_OPEN(popen, FILE*, (const char* command, const char* mode), (command, mode))
PERDURE_WRAP_OPEN(opendir, DIR*, (const char* path), (path))
PERDURE_WRAP_CONTROL(fcntl)
PERDURE_WRAP_CONTROL(fcntl64)
PERDURE_WRAP_PAIR(pipe, (int* pair), (pair))
PERDURE_WRAP_PAIR(pipe2, (int* pair, int flags), (pair, flags))
PERDURE_WRAP_PAIR(socketpair, (int domain, int type, int protocol, int* pair), (domain, type, protocol, pair))
// clang-format on

PERDURE_WRAP(close, int, (int descriptor)) {
  note_close(descriptor);
  return __real_close(descriptor);
}

PERDURE_WRAP(fclose, int, (FILE * file)) {
  if (running_holdings != nullptr) note_close(::fileno(file));
  return __real_fclose(file);
}

PERDURE_WRAP(closedir, int, (DIR * folder)) {
  if (running_holdings != nullptr && folder != nullptr) note_close(::dirfd(folder));
  return __real_closedir(folder);
}
