#include <perdure/trace.hpp>

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "runtime/spans/consumers.hpp"
#include "runtime/trace/facilities.hpp"
#include "runtime/trace/recording.hpp"
#include "runtime/trace/thread_slots.hpp"
#include "schema/text.hpp"

namespace perdure {
namespace {

using namespace detail;

/// Held from the start of a recorder's construction until its files are closed.
constinit std::atomic<bool> recorder_exists{false};

void stop_new_events() {
  remove_span_consumer(SpanConsumer::trace);
  active_recording = nullptr;
}

void leave_trace_to_parent() {
  stop_new_events();
  forget_thread_slots();
  recorder_exists = false;
}

}  // namespace

TraceRecorder::TraceRecorder(const std::filesystem::path& folder, const TraceOptions& options) {
  const UnobservedScope unobserved;
  static constinit std::once_flag fork_handler;
  std::call_once(fork_handler, pthread_atfork, nullptr, nullptr, leave_trace_to_parent);
  std::vector facilities{coroutine_facility(), task_facility()};
  if (options.allocations) facilities.push_back(allocation_facility());

  if (recorder_exists.exchange(true)) {
    fail(Errc::invalid_state, "cannot record a trace in ", folder,
         ": this process is recording one already; destroy that recorder first");
  }
  try {
    recording_ = std::make_unique<Recording>(folder, facilities);
  } catch (...) {
    recorder_exists = false;
    throw;
  }
  active_recording = recording_.get();
  if (options.allocations) add_span_consumer(SpanConsumer::trace);
}

TraceRecorder::~TraceRecorder() {
  if (active_recording != recording_.get()) {
    // This is the child of a fork. The files and the clock thread are the parent's.
    [[maybe_unused]] const Recording* abandoned = recording_.release();
    return;
  }
  const UnobservedScope unobserved;
  stop_new_events();
  close_thread_tracefiles();
  recording_.reset();
  recorder_exists = false;
}

const std::filesystem::path& TraceRecorder::path() const noexcept { return recording_->path(); }

std::uint64_t TraceRecorder::events_lost() const noexcept { return recording_->events_lost(); }

}  // namespace perdure
