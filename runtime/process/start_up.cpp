#include <execinfo.h>
#include <sys/auxv.h>
#include <unwind.h>

#include <cstdio>
#include <cstdlib>

#include "runtime/arch/machine.hpp"
#include "snapshot/model/sanitizers.hpp"

/// Runs before `main`. Nothing calls it, so CMakeLists.txt names it to the linker.
extern "C" [[gnu::constructor]] void perdure_start_up() {
  // The loader is the first thing that the kernel maps, and `malloc` gets what lies below it.
  // `delete` would take such a block for a coroutine's.
  constexpr std::uint64_t room_for_mappings = std::uint64_t{1} << 40;
  const perdure::detail::Range area = perdure::detail::coroutine_area();
  if (::getauxval(AT_BASE) - area.begin < area.size() + room_for_mappings) {
    std::fputs(
        "perdure: this stack limit puts the process's memory where its coroutines belong; set "
        "`ulimit -s` to less than 64 TiB, or to unlimited\n",
        stderr);
    std::_Exit(EXIT_FAILURE);
  }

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
