#pragma once

// A mutex and a lock that Clang's -Wthread-safety can follow, which it cannot with libstdc++'s.

#include <mutex>

#ifdef __clang__
#define PERDURE_LOCKING(annotation) __attribute__((annotation))
#else
#define PERDURE_LOCKING(annotation)
#endif

/// The member is used only while that mutex is held.
#define PERDURE_GUARDED_BY(mutex) PERDURE_LOCKING(guarded_by(mutex))
/// The function's caller holds that mutex.
#define PERDURE_REQUIRES(mutex) PERDURE_LOCKING(requires_capability(mutex))

namespace perdure::detail {

class PERDURE_LOCKING(capability("mutex")) Mutex : public std::mutex {
 public:
  bool try_lock() PERDURE_LOCKING(try_acquire_capability(true)) { return mutex::try_lock(); }
};

class PERDURE_LOCKING(scoped_lockable) Lock : public std::unique_lock<std::mutex> {
 public:
  explicit Lock(Mutex& held) PERDURE_LOCKING(acquire_capability(held)) : unique_lock(held) {}
  Lock(Mutex& held, std::adopt_lock_t adopt) PERDURE_REQUIRES(held) : unique_lock(held, adopt) {}
  ~Lock() PERDURE_LOCKING(release_capability()) {}

  void lock() PERDURE_LOCKING(acquire_capability()) { unique_lock::lock(); }
  void unlock() PERDURE_LOCKING(release_capability()) { unique_lock::unlock(); }
};

}  // namespace perdure::detail
