#include "runtime/trace/recording.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "runtime/trace/background_thread.hpp"
#include "runtime/trace/clock.hpp"
#include "runtime/trace/control_events.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds clock_sample_period{250};

}  // namespace

template <class Event>
void Recording::write_control(const Event& event, std::uint64_t cycles) {
  if (!control_->write(control_event::id_of<Event>, cycles, EventFields::of(event))) {
    count_lost_event(*control_);
  }
}

Recording::Recording(const fs::path& folder, const TraceOptions& options,
                     std::span<const Facility* const> facilities) {
  const std::uint64_t start_cycles = read_cycles();
  description_.id = directory_.id = new_trace_id();
  description_.clock = measure_clock();
  start_durations(start_cycles, description_.clock);
  path_ = create_trace_directory(folder, directory_.id);
  try {
    open_files(options, start_cycles);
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
  note_end(*lost_);
  write_control(control_event::TraceEnd{events_lost()});
  // The control tracefile cannot vouch for its own end. The other has room, being empty.
  const control_event::TracefileEnd control_end{control_->number(), control_->packets()};
  lost_->write(control_event::id_of<control_event::TracefileEnd>, read_cycles(),
               EventFields::of(control_end));
  close_files();
}

void Recording::use(const Facility& facility) {
  const std::lock_guard lock{control_mutex_};
  if (announced_[facility.events.front().id] || std::ranges::count(waiting_, &facility) != 0)
    return;
  add_to_description(facility);
  waiting_.push_back(&facility);
  announce_waiting();
}

void Recording::note_switch(std::string_view facility, bool on) {
  const std::lock_guard lock{control_mutex_};
  write_control(control_event::FacilitySwitched{on, facility});
}

void Recording::note_end(const TracefileWriter& tracefile) {
  if (!tracefile.is_open()) return;
  const std::lock_guard lock{control_mutex_};
  write_control(control_event::TracefileEnd{tracefile.number(), tracefile.packets()});
}

void Recording::leave_to_parent() noexcept { close(directory_.descriptor); }

void Recording::open_files(const TraceOptions& options, std::uint64_t start_cycles) {
  directory_.descriptor = ::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory_.descriptor < 0) fail_errno("cannot open the trace ", path_);
  mark_trace_live(directory_.descriptor);
  if (options.max_bytes != 0) {
    directory_.cap =
        &cap_.emplace(options.max_bytes, directory_.descriptor, ended_traces(path_.parent_path()));
  }
  directory_.prefaulter = &prefaulter_;
  control_.emplace(directory_, control_tracefile);
  lost_.emplace(directory_, lost_tracefile);
  for (TracefileWriter* tracefile : {&*control_, &*lost_}) {
    errno = tracefile->open(start_cycles);
    if (errno != 0) fail_errno("cannot create the files of the trace ", path_);
  }
}

void Recording::start(std::span<const Facility* const> facilities) {
  // These three events fit the first segment, which is there already.
  const Facility own = control_event::facility();
  add_to_description(own);
  announce(own);
  record_process_start();
  record_clock_sample();

  for (const Facility* facility : facilities) add_to_description(*facility);
  waiting_.assign(facilities.begin(), facilities.end());
  // The directory is no trace until it has metadata, so an earlier kill leaves no half of one.
  if (!write_metadata()) fail_errno("cannot write the metadata of the trace ", path_);
  announce_waiting();
  start_sampler();
}

void Recording::close_files() noexcept {
  control_.reset();
  lost_.reset();
  if (directory_.descriptor >= 0) close(directory_.descriptor);
}

void Recording::add_to_description(const Facility& facility) {
  std::vector<EventDescription>& events = description_.events;
  const auto place =
      std::ranges::lower_bound(events, facility.events.front().id, {}, &EventDescription::id);
  events.insert(place, facility.events.begin(), facility.events.end());
}

bool Recording::write_metadata() {
  if (described_events_ == description_.events.size()) return true;
  const std::string text = metadata_text(description_);
  if (!replace_metadata(directory_, text, metadata_bytes_)) return false;
  described_events_ = description_.events.size();
  metadata_bytes_ = text.size();
  return true;
}

bool Recording::announce(const Facility& facility) {
  const std::vector<EventDescription>& events = facility.events;
  const control_event::FacilityUsed used{facility_checksum(events), events.front().id,
                                         static_cast<std::uint16_t>(events.size()), facility.name};
  if (!control_->write(control_event::id_of<control_event::FacilityUsed>, read_cycles(),
                       EventFields::of(used))) {
    return false;
  }
  control_->keep_segment();
  for (const EventDescription& event : events) announced_[event.id] = true;
  return true;
}

void Recording::announce_waiting() {
  if (!write_metadata()) return;
  std::erase_if(waiting_, [this](const Facility* facility) { return announce(*facility); });
}

void Recording::record_process_start() {
  const Module& executable = this_program().executable();
  std::error_code unknown;
  write_control(control_event::ProcessStart{trace_format_version,
                                            static_cast<std::uint32_t>(getpid()),
                                            {executable.memory.begin},
                                            {executable.memory.end},
                                            executable.build_id,
                                            fs::read_symlink("/proc/self/exe", unknown).native()});
}

void Recording::record_clock_sample() {
  const ClockSample now = sample_real_time();
  write_control(control_event::RealTime{now.ns}, now.cycles);
}

void Recording::start_sampler() {
  sampler_ = start_background_thread("perdure-trace", [this] {
    std::unique_lock lock{control_mutex_};
    while (!wake_sampler_.wait_for(lock, clock_sample_period, [this] { return ending_; })) {
      record_clock_sample();
      announce_waiting();
    }
  });
}

void Recording::attach(ThreadSlot& slot) noexcept {
  if (!slot.tracefile) {
    slot.tracefile.emplace(directory_, next_tracefile_++);
    if (cap_) cap_->add_thread();
  }
  slot.thread_id = gettid();
  slot.tracefile->set_thread(slot.thread_id);
}

void Recording::count_lost_event(TracefileWriter& tracefile) noexcept {
  (tracefile.is_open() ? tracefile : *lost_).count_lost_event();
  events_lost_.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace perdure::detail
