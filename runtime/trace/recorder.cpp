#include <perdure/trace.hpp>

#include <pthread.h>

#include <atomic>
#include <utility>

#include "runtime/memory/observers.hpp"
#include "runtime/trace/events.hpp"
#include "runtime/trace/recording.hpp"
#include "runtime/trace/registry.hpp"
#include "runtime/trace/thread_slots.hpp"
#include "schema/base/text.hpp"

namespace perdure {
namespace {

using namespace detail;

/// Held from the start of a recorder's construction until its files are closed.
constinit std::atomic<bool> recorder_exists{false};

/// Whether the recorder's options switched allocations on, so that its end switches them off.
constinit bool borrowed_allocations = false;

void stop_new_events() {
  FacilityRegistry registry;
  active_recording = nullptr;
  if (std::exchange(borrowed_allocations, false)) {
    registry.switch_facility(allocation_facility_name, false);
  }
  registry.route_allocation_spans();
}

/// The registry's handler was installed first, and so has unlocked it by now.
void leave_trace_to_parent() {
  const UnobservedScope unobserved;
  if (Recording* recording = active_recording) recording->leave_to_parent();
  stop_new_events();
  forget_thread_slots();
  recorder_exists = false;
}

/// For the holder of `recorder_exists`. With `call_once`, a coroutine that records events could
/// resume only in a process that has had a recorder too.
void prepare_process() {
  static constinit bool prepared = false;
  if (std::exchange(prepared, true)) return;
  pthread_atfork(nullptr, nullptr, leave_trace_to_parent);
  prepare_thread_slots();
}

}  // namespace

TraceRecorder::TraceRecorder(const std::filesystem::path& folder, const TraceOptions& options) {
  const UnobservedScope unobserved;
  if (options.max_bytes != 0 && options.max_bytes < DiskCap::least_bytes) {
    fail(Errc::invalid_argument, "cannot record a trace in ", folder, ": max_bytes is ",
         options.max_bytes, ", and must be at least ", DiskCap::least_bytes, ", or 0 for no cap");
  }
  if (recorder_exists.exchange(true)) {
    fail(Errc::invalid_state, "cannot record a trace in ", folder,
         ": this process is recording one already; destroy that recorder first");
  }
  prepare_process();
  try {
    FacilityRegistry registry;
    borrowed_allocations =
        options.allocations && !registry.switch_facility(allocation_facility_name, true);
    recording_ = std::make_unique<Recording>(folder, options, registry.switched_on());
    active_recording = recording_.get();
    escape_observer = record_escaped_block;
    registry.route_allocation_spans();
  } catch (...) {
    stop_new_events();
    recorder_exists = false;
    throw;
  }
}

TraceRecorder::~TraceRecorder() {
  if (active_recording != recording_.get()) {
    // This is the child of a fork. The files and the clock thread are the parent's.
    [[maybe_unused]] const Recording* abandoned = recording_.release();
    return;
  }
  const UnobservedScope unobserved;
  stop_new_events();
  close_thread_tracefiles([this](const TracefileWriter& last) { recording_->note_end(last); });
  recording_.reset();
  recorder_exists = false;
}

const std::filesystem::path& TraceRecorder::path() const noexcept { return recording_->path(); }

std::uint64_t TraceRecorder::events_lost() const noexcept { return recording_->events_lost(); }

}  // namespace perdure
