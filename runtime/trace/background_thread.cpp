#include "runtime/trace/background_thread.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include "runtime/memory/context.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

std::thread start_background_thread(const char* name, std::function<void()> body) {
  // The thread inherits this mask, and so takes no signal that the service means to wait for.
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread;
  std::error_code error;
  sem_t started;
  sem_init(&started, 0, 0);
  try {
    thread = std::thread{[name, &started, run = std::move(body)] {
      // What this thread frees as it exits is not the service's doing.
      memory_context.delivering = true;
      pthread_setname_np(pthread_self(), name);
      sem_post(&started);
      run();
    }};
    // A thread that is starting takes locks of ASan's, which a `fork` would leave locked.
    TEMP_FAILURE_RETRY(sem_wait(&started));
  } catch (const std::system_error& failure) {
    error = failure.code();
  }
  sem_destroy(&started);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error) fail(Errc::io, "cannot start a thread for the trace: ", error.message());
  return thread;
}

}  // namespace perdure::detail
