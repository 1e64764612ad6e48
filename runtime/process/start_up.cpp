#include <execinfo.h>
#include <unwind.h>

#include "snapshot/model/sanitizers.hpp"

/// Runs before `main`. Nothing calls it, so CMakeLists.txt names it to the linker.
extern "C" [[gnu::constructor]] void perdure_start_up() {
  // A pinned executable has two unwinders: its own, and the libgcc_s that glibc loads. Each calls
  // into the other when an exception or a thread's exit crosses a frame of glibc, and aborts if the
  // other has never run.
  ::_Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  void* frame = nullptr;
  ::backtrace(&frame, 1);

  // ASan would otherwise move locals to frames of its own, which no snapshot holds.
  if (&__asan_option_detect_stack_use_after_return != nullptr) {
    __asan_option_detect_stack_use_after_return = 0;
  }
}
