#pragma once

#include "runtime/outside/c_library/c_library_use.hpp"
#include "runtime/outside/libraries/library_use.hpp"
#include "runtime/outside/variables/variable_use.hpp"

namespace perdure::v1 {
class Safety;
}

namespace perdure::detail {

/// What one coroutine has used of its process's state, without holding a pointer to it.
class Footprint {
 public:
  /// Called before the body first runs in this process: when it is made, and after `restore`.
  /// `root` is the body's memory.
  void begin(Program& program, const BodyBase& body, Range root, Heap& heap);

  /// Called on the process heap, with the coroutine's copy of a value that it has been sent.
  void receive(Program& program, Range value, const Heap& heap) {
    variables_.receive(program, value, heap);
  }

  /// Called on the caller's stack, before and after each stretch that the coroutine runs.
  void enter() noexcept {
    variables_.enter();
    libraries_.enter();
    c_library_.enter();
  }
  void leave() noexcept {
    c_library_.leave();
    libraries_.leave();
    variables_.leave();
  }

  /// Adds to the image's offences what no other process could stand in for, and to its conditions
  /// what a resume must check or put back.
  void save(Program& program, Image& image);
  /// The offences that `save` would add, at less cost than a snapshot. The coroutine may have
  /// ended.
  [[nodiscard]] std::vector<std::string> offences(Program& program, const std::string& name);
  /// Throws `Errc::resume_refused`, if `checks` is set, where this process would go on wrongly.
  void restore(Program& program, const v1::Safety& saved, bool checks);

 private:
  VariableUse variables_;
  LibraryUse libraries_;
  CLibraryUse c_library_;
};

}  // namespace perdure::detail
