#include "runtime/coroutine/thread_state.hpp"

#include <cxxabi.h>

#include <atomic>
#include <cerrno>

#include "runtime/coroutine/fault_handler.hpp"

namespace perdure::detail {

void prepare_this_thread() {
  if (this_thread.id != 0) return;
  static constinit std::atomic<std::uint64_t> last_id = 0;
  handle_faults_on_this_thread();
  this_thread.error_number = &errno;
  this_thread.exceptions = reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
  this_thread.id = ++last_id;
}

}  // namespace perdure::detail
