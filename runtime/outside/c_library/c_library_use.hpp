#pragma once

#include <memory>

#include "runtime/outside/c_library/clocks.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {

class BodyBase;
class CLibraryUse;
class Program;
struct UsedState;

/// That of the innermost coroutine that is running on this thread, or null.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local CLibraryUse* running_c_library =
    nullptr;

/// The parts of the C library's state that one coroutine has used. `Footprint` says when each
/// member is called, and the wrappers in runtime/process report through the static ones.
///
/// A coroutine's own code is what runs with its heap behind `new`, so steps, `outside`, statics'
/// initializers and the runtime are not. What a nested coroutine uses counts for the outer one too.
class CLibraryUse {
 public:
  void begin(Program& /*program*/, const BodyBase& /*body*/) {}
  void enter() noexcept {
    outer_ = running_c_library;
    running_c_library = this;
    if (is_arriving_ || cin_place_ != nullptr) [[unlikely]] {
      enter_slowly();
    }
  }
  void leave() noexcept {
    if (cin_place_ != nullptr) [[unlikely]] {
      note_cin_use();
    }
    running_c_library = outer_;
  }
  /// An `image` without a stack is that of a task which may be run again from its start. That
  /// carries nothing, so it has more offences.
  void save(Program& program, Image& image, v1::CLibraryUse& saved);
  void restore(Program& program, const v1::CLibraryUse& saved, bool checks);

  /// The record of the coroutine whose own code is calling, or null. The first call allocates.
  static UsedState* of_own_code();
  /// The running coroutine's record if it has one, whatever code is calling.
  static UsedState* of_running();
  /// Notes that the caller reads the clocks in `groups`, and returns what to add to its readings,
  /// or null for nothing. It does not allocate, since allocators and signal handlers read clocks.
  static const ClockOffsets* clock_offsets(ClockGroups groups) noexcept;

 private:
  void check_rerun(Program& program, Image& image, v1::CLibraryUse& saved);
  void enter_slowly() noexcept;
  /// Puts back what should not change until a restored coroutine runs.
  void arrive() noexcept;
  void note_cin_use() noexcept;
  const std::shared_ptr<UsedState>& existing_state() noexcept;
  const std::shared_ptr<UsedState>& made_state();

  CLibraryUse* outer_ = nullptr;
  /// Most coroutines never have one.
  std::shared_ptr<UsedState> state_;
  ClocksRead clocks_read_;
  /// Null unless it may read `std::cin` unseen. Otherwise, where that was when it last went on.
  const char* cin_place_ = nullptr;
  /// It has not yet run in this process.
  bool is_arriving_ = true;
  /// While it is arriving: the floating-point exceptions that were flagged, or -1 if not known.
  std::int16_t exception_flags_ = -1;
};

}  // namespace perdure::detail
