// The calls that read a clock, or wait until a time on one.

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <new>

#include "runtime/memory/context.hpp"
#include "runtime/outside/c_library/deadline.hpp"
#include "runtime/process/wrap.hpp"

extern "C" int __real_clock_gettime(clockid_t id, timespec* time);
extern "C" int __real_getrusage(int whose, rusage* usage);

namespace perdure::detail {

namespace {

int shifted_reading(int status, clockid_t id, timespec* time) {
  const auto clock = carried_clock(id);
  if (status != 0 || !clock) return status;
  if (const ClockOffsets* offsets = CLibraryUse::clock_offsets(group_of(*clock))) {
    *time = timespec_of(nanoseconds_in(*time) + (*offsets)[*clock]);
  }
  return 0;
}

std::int64_t shifted_nanoseconds(clockid_t id) {
  timespec time{};
  shifted_reading(__real_clock_gettime(id, &time), id, &time);
  return nanoseconds_in(time);
}

void shift_usage(timeval& time, std::int64_t offset) {
  const timespec shifted = timespec_of(nanoseconds_in(time) + offset);
  time = {shifted.tv_sec, shifted.tv_nsec / 1000};
}

int shifted_usage(int whose, rusage* usage) {
  using enum CarriedClock;
  if (__real_getrusage(whose, usage) != 0) return -1;
  const auto [user, system] = whose == RUSAGE_SELF     ? std::pair{process_user, process_system}
                              : whose == RUSAGE_THREAD ? std::pair{thread_user, thread_system}
                                                       : std::pair{children_user, children_system};
  if (const ClockOffsets* offsets = CLibraryUse::clock_offsets(group_of(user))) {
    shift_usage(usage->ru_utime, (*offsets)[user]);
    shift_usage(usage->ru_stime, (*offsets)[system]);
  }
  return 0;
}

void shifted_ticks(int whose, clock_t& user, clock_t& system) {
  const std::int64_t tick = nanoseconds_per_second / ::sysconf(_SC_CLK_TCK);
  rusage usage{};
  shifted_usage(whose, &usage);
  user = nanoseconds_in(usage.ru_utime) / tick;
  system = nanoseconds_in(usage.ru_stime) / tick;
}

/// Calls `set` with the kernel's form of a timer's setting.
template <class Set>
int set_real_timer(int flags, const itimerspec* setting, Set set) {
  static_assert(TIMER_ABSTIME == int{TFD_TIMER_ABSTIME});
  if ((flags & TIMER_ABSTIME) == 0 || setting == nullptr ||
      (setting->it_value.tv_sec == 0 && setting->it_value.tv_nsec == 0)) {
    return set(setting);
  }
  const itimerspec real{setting->it_interval, *RealDeadline{&setting->it_value}.get()};
  return set(&real);
}

bool waits_until_steady_time(long futex_operation) {
  const int operation = static_cast<int>(futex_operation) & ~FUTEX_PRIVATE_FLAG;
  return operation == FUTEX_WAIT_BITSET || operation == FUTEX_WAIT_REQUEUE_PI;
}

struct ShiftedThread {
  void* (*function)(void*);
  void* argument;
  ClockOffsets offsets;
};

void* run_shifted_thread(void* given) {
  // Not on the stack, since the destructors of `thread_local`s may read clocks.
  static constinit thread_local ClockOffsets offsets;
  const ShiftedThread start = *std::unique_ptr<ShiftedThread>{static_cast<ShiftedThread*>(given)};
  offsets = start.offsets;
  using enum CarriedClock;
  offsets[thread] = offsets[thread_user] = offsets[thread_system] = 0;
  inherited_offsets = &offsets;
  return start.function(start.argument);
}

}  // namespace

// This is `std::chrono::steady_clock::now`.
PERDURE_WRAP(_ZNSt6chrono3_V212steady_clock3nowEv, std::int64_t, ()) {
  return shifted_nanoseconds(CLOCK_MONOTONIC);
}

PERDURE_WRAP(clock_gettime, int, (clockid_t id, timespec* time)) {
  const int status = __real_clock_gettime(id, time);
  // Shared libraries call the executable's own `steady_clock::now`, and their waits have no
  // wrappers. Its call of this function is among its first instructions.
  const Address unwrapped = address_of(&__real__ZNSt6chrono3_V212steady_clock3nowEv);
  if (Range{unwrapped, unwrapped + 48}.contains(PERDURE_CALL_SITE)) return status;
  return shifted_reading(status, id, time);
}

PERDURE_WRAP(clock, clock_t, ()) {
  return shifted_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) / (nanoseconds_per_second / CLOCKS_PER_SEC);
}

// OpenMP leaves its origin open.
PERDURE_WRAP(omp_get_wtime, double, ()) {
  return static_cast<double>(shifted_nanoseconds(CLOCK_MONOTONIC)) / nanoseconds_per_second;
}

PERDURE_WRAP(getrusage, int, (int whose, rusage* usage)) { return shifted_usage(whose, usage); }

PERDURE_WRAP(times, clock_t, (tms * used)) {
  const clock_t now = __real_times(used);
  const ClockOffsets* offsets = CLibraryUse::clock_offsets(steady_clocks | process_clocks);
  if (offsets == nullptr || now == -1) return now;
  if (used != nullptr) {
    shifted_ticks(RUSAGE_SELF, used->tms_utime, used->tms_stime);
    shifted_ticks(RUSAGE_CHILDREN, used->tms_cutime, used->tms_cstime);
  }
  return now + (*offsets)[CarriedClock::ticks];
}

PERDURE_WRAP(clock_nanosleep, int,
             (clockid_t id, int flags, const timespec* time, timespec* left)) {
  const bool is_deadline = (flags & TIMER_ABSTIME) != 0;
  return __real_clock_nanosleep(id, flags, is_deadline ? RealDeadline{id, time}.get() : time, left);
}

PERDURE_WRAP(pthread_cond_clockwait, int,
             (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t id,
              const timespec* until)) {
  return __real_pthread_cond_clockwait(condition, mutex, id, RealDeadline{id, until}.get());
}

PERDURE_WRAP(pthread_cond_timedwait, int,
             (pthread_cond_t * condition, pthread_mutex_t* mutex, const timespec* until)) {
  return __real_pthread_cond_timedwait(condition, mutex, RealDeadline{until}.get());
}

PERDURE_WRAP(sem_clockwait, int, (sem_t * semaphore, clockid_t id, const timespec* until)) {
  return __real_sem_clockwait(semaphore, id, RealDeadline{id, until}.get());
}

PERDURE_WRAP(pthread_clockjoin_np, int,
             (pthread_t thread, void** result, clockid_t id, const timespec* until)) {
  return __real_pthread_clockjoin_np(thread, result, id, RealDeadline{id, until}.get());
}

PERDURE_WRAP(timerfd_settime, int,
             (int timer, int flags, const itimerspec* setting, itimerspec* before)) {
  return set_real_timer(flags, setting, [&](const itimerspec* real) {
    return __real_timerfd_settime(timer, flags, real, before);
  });
}

PERDURE_WRAP(timer_settime, int,
             (timer_t timer, int flags, const itimerspec* setting, itimerspec* before)) {
  return set_real_timer(flags, setting, [&](const itimerspec* real) {
    return __real_timer_settime(timer, flags, real, before);
  });
}

// The standard library's futures and semaphores wait through it.
PERDURE_WRAP(syscall, long, (long number, long a, long b, long c, long d, long e, long f)) {
  if (number == SYS_futex && waits_until_steady_time(b)) {
    const RealDeadline until{CLOCK_MONOTONIC, pointer_to<timespec>(static_cast<Address>(d))};
    return __real_syscall(number, a, b, c, static_cast<long>(address_of(until.get())), e, f);
  }
  const long result = __real_syscall(number, a, b, c, d, e, f);
  if (number != SYS_clock_gettime) return result;
  return shifted_reading(static_cast<int>(result), static_cast<clockid_t>(a),
                         pointer_to<timespec>(static_cast<Address>(b)));
}

PERDURE_WRAP(pthread_create, int,
             (pthread_t * thread, const pthread_attr_t* attributes, void* (*function)(void*),
              void* argument)) {
  const ClockOffsets* offsets = CLibraryUse::clock_offsets(0);
  if (offsets == nullptr) return __real_pthread_create(thread, attributes, function, argument);
  const ProcessHeapScope process_heap;
  auto* start = new (std::nothrow) ShiftedThread{function, argument, *offsets};
  if (start == nullptr) return EAGAIN;
  const int status = __real_pthread_create(thread, attributes, run_shifted_thread, start);
  if (status != 0) delete start;
  return status;
}

}  // namespace perdure::detail
