// The linker sends a pinned executable's calls of each function f here, to __wrap_f, and __real_f
// to the C library. cmake/PerdurePin.cmake has the same list. Only a pinned program links this
// file.

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdio>

#include "runtime/memory/context.hpp"
#include "runtime/process/allocate.hpp"
#include "runtime/process/holdings.hpp"

namespace {

using perdure::detail::Address;
using perdure::detail::address_of;
using perdure::detail::memory_context;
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

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter and argument lists.
#define PERDURE_WRAP(result, name, parameters, body) \
  extern "C" result __real_##name parameters;        \
  extern "C" result __wrap_##name parameters { return body; }

#define PERDURE_WRAP_LOCK(name, parameters, arguments) \
  PERDURE_WRAP(int, name, parameters, note_lock(__real_##name arguments, lock, PERDURE_CALL_SITE))
#define PERDURE_WRAP_UNLOCK(name, type) \
  PERDURE_WRAP(int, name, (type * lock), (note_unlock(lock), __real_##name(lock)))
#define PERDURE_WRAP_OPEN(result, name, parameters, arguments) \
  PERDURE_WRAP(result, name, parameters, note_open(__real_##name arguments, PERDURE_CALL_SITE))
#define PERDURE_WRAP_PAIR(name, parameters, arguments) \
  PERDURE_WRAP(int, name, parameters, note_pair(__real_##name arguments, pair, PERDURE_CALL_SITE))

#define PERDURE_WRAP_LOCKS(type, prefix, mode)                                                \
  PERDURE_WRAP_LOCK(prefix##mode, (type * lock), (lock))                                      \
  PERDURE_WRAP_LOCK(prefix##try##mode, (type * lock), (lock))                                 \
  PERDURE_WRAP_LOCK(prefix##timed##mode, (type * lock, const timespec* until), (lock, until)) \
  PERDURE_WRAP_LOCK(prefix##clock##mode, (type * lock, clockid_t id, const timespec* until),  \
                    (lock, id, until))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
PERDURE_WRAP_LOCKS(pthread_mutex_t, pthread_mutex_, lock)
PERDURE_WRAP_LOCKS(pthread_rwlock_t, pthread_rwlock_, rdlock)
PERDURE_WRAP_LOCKS(pthread_rwlock_t, pthread_rwlock_, wrlock)
PERDURE_WRAP_LOCK(pthread_spin_lock, (pthread_spinlock_t* lock), (lock))
PERDURE_WRAP_LOCK(pthread_spin_trylock, (pthread_spinlock_t* lock), (lock))
PERDURE_WRAP_UNLOCK(pthread_mutex_unlock, pthread_mutex_t)
PERDURE_WRAP_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)
PERDURE_WRAP_UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

// In Linux's 64-bit ABIs an optional argument travels in the same register as a declared one.
PERDURE_WRAP_OPEN(int, open, (const char* path, int flags, mode_t mode), (path, flags, mode))
PERDURE_WRAP_OPEN(int, open64, (const char* path, int flags, mode_t mode), (path, flags, mode))
PERDURE_WRAP_OPEN(int, __open_2, (const char* path, int flags), (path, flags))
PERDURE_WRAP_OPEN(int, __open64_2, (const char* path, int flags), (path, flags))
PERDURE_WRAP_OPEN(int, openat, (int at, const char* path, int flags, mode_t mode), (at, path, flags, mode))
PERDURE_WRAP_OPEN(int, openat64, (int at, const char* path, int flags, mode_t mode), (at, path, flags, mode))
PERDURE_WRAP_OPEN(int, creat, (const char* path, mode_t mode), (path, mode))
PERDURE_WRAP_OPEN(int, creat64, (const char* path, mode_t mode), (path, mode))
PERDURE_WRAP_OPEN(int, mkstemp, (char* name), (name))
PERDURE_WRAP_OPEN(int, mkstemp64, (char* name), (name))
PERDURE_WRAP_OPEN(int, dup, (int descriptor), (descriptor))
PERDURE_WRAP_OPEN(int, socket, (int domain, int type, int protocol), (domain, type, protocol))
PERDURE_WRAP_OPEN(int, accept, (int listener, sockaddr* peer, socklen_t* size), (listener, peer, size))
PERDURE_WRAP_OPEN(int, accept4, (int listener, sockaddr* peer, socklen_t* size, int flags), (listener, peer, size, flags))
PERDURE_WRAP_OPEN(int, eventfd, (unsigned count, int flags), (count, flags))
PERDURE_WRAP_OPEN(int, timerfd_create, (clockid_t id, int flags), (id, flags))
PERDURE_WRAP_OPEN(int, epoll_create1, (int flags), (flags))
PERDURE_WRAP_OPEN(int, memfd_create, (const char* name, unsigned flags), (name, flags))
PERDURE_WRAP_OPEN(FILE*, fopen, (const char* path, const char* mode), (path, mode))
PERDURE_WRAP_OPEN(FILE*, fopen64, (const char* path, const char* mode), (path, mode))
PERDURE_WRAP_OPEN(int, __openat_2, (int at, const char* path, int flags), (at, path, flags))
PERDURE_WRAP_OPEN(int, __openat64_2, (int at, const char* path, int flags), (at, path, flags))
PERDURE_WRAP_OPEN(int, mkostemp, (char* name, int flags), (name, flags))
PERDURE_WRAP_OPEN(int, mkostemp64, (char* name, int flags), (name, flags))
PERDURE_WRAP_OPEN(int, mkstemps, (char* name, int suffix), (name, suffix))
PERDURE_WRAP_OPEN(int, mkstemps64, (char* name, int suffix), (name, suffix))
PERDURE_WRAP_OPEN(int, mkostemps, (char* name, int suffix, int flags), (name, suffix, flags))
PERDURE_WRAP_OPEN(int, mkostemps64, (char* name, int suffix, int flags), (name, suffix, flags))
PERDURE_WRAP_OPEN(int, shm_open, (const char* name, int flags, mode_t mode), (name, flags, mode))
PERDURE_WRAP_OPEN(int, posix_openpt, (int flags), (flags))
PERDURE_WRAP_OPEN(int, epoll_create, (int size), (size))
PERDURE_WRAP_OPEN(int, inotify_init, (), ())
PERDURE_WRAP_OPEN(int, inotify_init1, (int flags), (flags))
PERDURE_WRAP_OPEN(int, signalfd, (int descriptor, const sigset_t* signals, int flags), (descriptor, signals, flags))
PERDURE_WRAP_OPEN(FILE*, tmpfile, (), ())
PERDURE_WRAP_OPEN(FILE*, tmpfile64, (), ())
PERDURE_WRAP_OPEN(FILE*, popen, (const char* command, const char* mode), (command, mode))
PERDURE_WRAP(int, fcntl, (int descriptor, int command, long argument), note_control(__real_fcntl(descriptor, command, argument), command, PERDURE_CALL_SITE))
PERDURE_WRAP(int, fcntl64, (int descriptor, int command, long argument), note_control(__real_fcntl64(descriptor, command, argument), command, PERDURE_CALL_SITE))
PERDURE_WRAP_PAIR(pipe, (int* pair), (pair))
PERDURE_WRAP_PAIR(pipe2, (int* pair, int flags), (pair, flags))
PERDURE_WRAP_PAIR(socketpair, (int domain, int type, int protocol, int* pair), (domain, type, protocol, pair))
PERDURE_WRAP(int, close, (int descriptor), (note_close(descriptor), __real_close(descriptor)))
// clang-format on

extern "C" int __real_fclose(FILE* file);
extern "C" int __wrap_fclose(FILE* file) {
  if (running_holdings != nullptr) note_close(::fileno(file));
  return __real_fclose(file);
}
