#include "runtime/trace/recording.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <ctime>
#include <fstream>
#include <string_view>
#include <vector>

#include "runtime/memory/context.hpp"
#include "runtime/trace/clock.hpp"
#include "schema/assert.hpp"
#include "schema/text.hpp"
#include "snapshot/executable.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;
using std::string_view;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

constexpr std::chrono::milliseconds clock_sample_period{250};

constexpr EventType<uint32_t, uint32_t, Hex, Hex, string_view, string_view> process_start{
    0,
    "process_start",
    {"format_version", "pid", "load_address", "load_end", "build_id", "executable"}};
constexpr EventType<uint32_t, uint16_t, uint16_t, string_view> facility_used{
    1, "facility_used", {"checksum", "first_event_id", "event_count", "name"}};
constexpr EventType<uint64_t> clock_sample{2, "clock_sample", {"unix_ns"}};
constexpr EventType<uint64_t> trace_end{3, "trace_end", {"events_lost"}};

/// A version 4 UUID.
TraceId new_trace_id() {
  TraceId id;
  if (getentropy(id.data(), id.size()) != 0) fail_errno("cannot choose an id for the trace");
  id[6] = (id[6] & 0x0F) | 0x40;
  id[8] = (id[8] & 0x3F) | 0x80;
  return id;
}

/// Names sort by start time, as in 20250131T093000Z-4021-8f14e45f.
fs::path create_trace_directory(const fs::path& folder, const TraceId& id) {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));

  std::error_code error;
  fs::path path = fs::absolute(
      folder / concat(time.data(), '-', getpid(), '-', to_string(id).substr(0, 8)), error);
  if (!error) fs::create_directories(path, error);
  if (error) fail(Errc::io, "cannot create a trace in ", folder, ": ", error.message());
  return path;
}

/// Readers ignore the hidden file, and so see the old metadata or the new, never a part.
void replace_metadata(const fs::path& directory, const std::string& text) {
  const fs::path hidden = directory / ".metadata";
  std::ofstream file{hidden, std::ios::binary};
  file << text;
  file.close();
  if (!file || std::rename(hidden.c_str(), (directory / "metadata").c_str()) != 0) {
    fail_errno("cannot write the metadata of the trace ", directory);
  }
}

}  // namespace

Recording::Recording(const fs::path& folder, std::span<const Facility> facilities) {
  description_.id = directory_.id = new_trace_id();
  description_.clock = measure_clock();
  rate_ = CycleRate::per_second(description_.clock.cycles_per_second);
  path_ = create_trace_directory(folder, directory_.id);
  try {
    start(facilities);
  } catch (...) {
    close_files();
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    throw;
  }
}

Recording::~Recording() {
  {
    const std::lock_guard lock{control_mutex_};
    ending_ = true;
  }
  wake_sampler_.notify_one();
  sampler_.join();
  record_clock_sample();
  write(*control_, trace_end, read_cycles(), events_lost());
  close_files();
}

void Recording::add_facility(const Facility& facility) {
  const ProcessHeapScope process_heap;
  const std::lock_guard lock{control_mutex_};
  describe({&facility, 1});
  announce(facility);
}

void Recording::start(std::span<const Facility> facilities) {
  directory_.descriptor = ::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory_.descriptor < 0) fail_errno("cannot open the trace ", path_);
  control_.emplace(directory_, control_tracefile);
  lost_.emplace(directory_, lost_tracefile);
  for (TracefileWriter* tracefile : {&*control_, &*lost_}) {
    errno = tracefile->open(start_cycles_);
    if (errno != 0) fail_errno("cannot create the files of the trace ", path_);
  }

  std::vector all{
      describe_facility("perdure", process_start, facility_used, clock_sample, trace_end)};
  all.insert(all.end(), facilities.begin(), facilities.end());
  for (const Facility& facility : all) announce(facility);
  record_process_start();
  record_clock_sample();
  // The directory is not a trace until it has metadata, so a kill before this leaves no half of
  // one.
  describe(all);
  start_sampler();
}

void Recording::close_files() noexcept {
  control_.reset();
  lost_.reset();
  if (directory_.descriptor >= 0) close(directory_.descriptor);
}

void Recording::describe(std::span<const Facility> facilities) {
  TraceDescription description = description_;
  std::vector<EventDescription>& events = description.events;
  for (const Facility& facility : facilities) {
    events.insert(events.end(), facility.events.begin(), facility.events.end());
  }
  std::ranges::sort(events, {}, &EventDescription::id);
  // Two types with one id would make every later event unreadable.
  const auto twin = std::ranges::adjacent_find(events, {}, &EventDescription::id);
  PERDURE_ASSERT(twin == events.end(), "event type id ", twin->id, " is used twice");

  replace_metadata(path_, metadata_text(description));
  description_ = std::move(description);
}

void Recording::announce(const Facility& facility) {
  const std::vector<EventDescription>& events = facility.events;
  // The announcement gives the facility's ids as a range.
  PERDURE_ASSERT(!events.empty() && events.back().id < max_event_types &&
                     events.back().id + std::size_t{1} == events.front().id + events.size(),
                 "facility ", facility.name, " has no range of event type ids");
  write(*control_, facility_used, read_cycles(), facility_checksum(events), events.front().id,
        events.size(), facility.name);
  for (const EventDescription& event : events) announced_[event.id] = true;
}

void Recording::record_process_start() {
  std::error_code unknown;
  write(*control_, process_start, read_cycles(), trace_format_version, getpid(),
        {this_executable().range.begin}, {this_executable().range.end}, this_executable().build_id,
        fs::read_symlink("/proc/self/exe", unknown).native());
}

void Recording::record_clock_sample() {
  const ClockSample now = sample_real_time();
  write(*control_, clock_sample, now.cycles, now.ns);
}

void Recording::start_sampler() {
  // The thread inherits this mask, and so takes no signal that the service means to wait for.
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::error_code error;
  try {
    sampler_ = std::thread{[this] {
      // What this thread frees as it exits is not the service's doing.
      memory_context.delivering = true;
      pthread_setname_np(pthread_self(), "perdure-trace");
      std::unique_lock lock{control_mutex_};
      while (!wake_sampler_.wait_for(lock, clock_sample_period, [this] { return ending_; })) {
        record_clock_sample();
      }
    }};
  } catch (const std::system_error& failure) {
    error = failure.code();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error) fail(Errc::io, "cannot start the clock thread of the trace: ", error.message());
}

void Recording::attach(ThreadSlot& slot) noexcept {
  if (!slot.tracefile) slot.tracefile.emplace(directory_, next_tracefile_++);
  slot.thread_id = gettid();
  slot.tracefile->set_thread(slot.thread_id);
}

void Recording::count_lost_event(TracefileWriter& tracefile) noexcept {
  (tracefile.is_open() ? tracefile : *lost_).count_lost_event();
  events_lost_.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace perdure::detail
