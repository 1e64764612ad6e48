#include "runtime/coroutine/thread_state.hpp"

#include <cxxabi.h>
#include <execinfo.h>
#include <unwind.h>

#include <atomic>
#include <cerrno>

#include "runtime/coroutine/fault_handler.hpp"

namespace perdure::detail {

namespace {

/// A pinned executable has two unwinders: its own, and the libgcc_s that glibc loads. Each calls
/// into the other when an exception or a thread's exit crosses a frame of glibc, and aborts if the
/// other has never run.
[[gnu::constructor]] void run_both_unwinders() {
  ::_Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  void* frame = nullptr;
  ::backtrace(&frame, 1);
}

}  // namespace

void prepare_this_thread() {
  if (this_thread.id != 0) return;
  static constinit std::atomic<std::uint64_t> last_id = 0;
  handle_faults_on_this_thread();
  this_thread.error_number = &errno;
  this_thread.exceptions = reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
  this_thread.id = ++last_id;
}

}  // namespace perdure::detail
