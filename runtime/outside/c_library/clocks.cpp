#include "runtime/outside/c_library/clocks.hpp"

#include <perdure/v1/c_library_use.pb.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/times.h>

#include <utility>

#include "runtime/memory/context.hpp"
#include "schema/base/text.hpp"
#include "snapshot/capture/safety/conditions.hpp"

namespace perdure::detail {

namespace {

static_assert(carried_clock_count == v1::ClockReading::Clock_ARRAYSIZE);

/// Over 70 years, and small enough that sums cannot overflow.
constexpr std::int64_t largest_reading = INT64_MAX / 4;

clockid_t clock_of_this_thread() {
  clockid_t id = CLOCK_THREAD_CPUTIME_ID;
  ::pthread_getcpuclockid(::pthread_self(), &id);
  return id;
}

std::int64_t read_clock(clockid_t id) {
  timespec time{};
  // A thread that has ended used no more than its process has.
  if (::clock_gettime(id, &time) != 0) ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return nanoseconds_in(time);
}

void read_usage(int whose, std::int64_t& user, std::int64_t& system) {
  rusage usage{};
  ::getrusage(whose, &usage);
  user = nanoseconds_in(usage.ru_utime);
  system = nanoseconds_in(usage.ru_stime);
}

/// Without any offset. The clocks of other groups are left at 0.
ClockOffsets read_real_clocks(const ClocksRead& read) {
  using enum CarriedClock;
  const ProcessHeapScope process_heap;
  const ClockOffsets* const inherited = std::exchange(inherited_offsets, nullptr);
  ClockOffsets now;
  if ((read.groups & steady_clocks) != 0) {
    tms unused{};
    now[steady] = read_clock(CLOCK_MONOTONIC);
    now[steady_raw] = read_clock(CLOCK_MONOTONIC_RAW);
    now[steady_coarse] = read_clock(CLOCK_MONOTONIC_COARSE);
    now[since_boot] = read_clock(CLOCK_BOOTTIME);
    now[ticks] = ::times(&unused);
  }
  if ((read.groups & process_clocks) != 0) {
    now[process] = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    read_usage(RUSAGE_SELF, now[process_user], now[process_system]);
    read_usage(RUSAGE_CHILDREN, now[children_user], now[children_system]);
  }
  if ((read.groups & thread_clocks) != 0) {
    // Another thread's time is known only as a whole, which neither part exceeds.
    now[thread] = now[thread_user] = now[thread_system] = read_clock(read.thread_clock);
    if (read.thread_clock == clock_of_this_thread()) {
      read_usage(RUSAGE_THREAD, now[thread_user], now[thread_system]);
    }
  }
  inherited_offsets = inherited;
  return now;
}

}  // namespace

void ClocksRead::note(ClockGroups read) noexcept {
  groups |= read;
  if ((read & thread_clocks) != 0) thread_clock = clock_of_this_thread();
}

void Clocks::save(const ClocksRead& read, v1::CLibraryUse& saved) const {
  const ClockOffsets now = read_real_clocks(read);
  const ClockOffsets& offsets =
      is_shifted_ || inherited_offsets == nullptr ? offsets_ : *inherited_offsets;
  saved.set_writer(this_process());
  for (std::size_t index = 0; index < carried_clock_count; ++index) {
    const auto clock = static_cast<CarriedClock>(index);
    const ClockGroups group = group_of(clock);
    if ((read.groups & group) == 0) continue;
    v1::ClockReading& reading = *saved.add_clocks();
    reading.set_clock(static_cast<v1::ClockReading::Clock>(index));
    const bool is_stopped = (stopped_ & group) != 0;
    reading.set_value(is_stopped ? stopped_at_[clock] : now[clock] + offsets[clock]);
    if (!is_stopped && group != thread_clocks) reading.set_offset(offsets[clock]);
  }
}

ClockGroups Clocks::restore(const v1::CLibraryUse& saved) {
  ClockGroups groups = 0;
  for (const v1::ClockReading& reading : saved.clocks()) {
    const auto is_possible = [](std::int64_t value) {
      return -largest_reading <= value && value <= largest_reading;
    };
    if (!v1::ClockReading::Clock_IsValid(reading.clock()) || !is_possible(reading.value()) ||
        !is_possible(reading.offset())) {
      fail(Errc::corrupt, "its reading of clock ", int{reading.clock()}, " is impossible");
    }
    const auto clock = static_cast<CarriedClock>(reading.clock());
    groups |= group_of(clock);
    is_shifted_ = true;
    // Within one process time passes as for a suspended coroutine, so an eviction does not show.
    if (reading.in_writer_case() == v1::ClockReading::kOffset && saved.writer() == this_process()) {
      offsets_[clock] = reading.offset();
    } else {
      stopped_ |= group_of(clock);
      stopped_at_[clock] = reading.value();
    }
  }
  return groups;
}

void Clocks::start() noexcept {
  const ClockOffsets now = read_real_clocks({clock_of_this_thread(), stopped_});
  for (std::size_t index = 0; index < carried_clock_count; ++index) {
    const auto clock = static_cast<CarriedClock>(index);
    if ((stopped_ & group_of(clock)) != 0) offsets_[clock] = stopped_at_[clock] - now[clock];
  }
  stopped_ = 0;
}

}  // namespace perdure::detail
