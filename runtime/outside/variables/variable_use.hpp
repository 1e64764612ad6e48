#pragma once

#include <memory>
#include <vector>

#include "snapshot/model/image.hpp"

namespace perdure::v1 {
class VariableUse;
}

namespace perdure::detail {

class Heap;
class Program;
class Watcher;
struct WatchList;

/// The executable's globals, statics and `thread_local`s that one coroutine has used. `Footprint`
/// says when each member is called.
class VariableUse {
 public:
  VariableUse();
  ~VariableUse();
  VariableUse(const VariableUse&) = delete;
  VariableUse& operator=(const VariableUse&) = delete;

  /// `root` is the body's memory.
  void begin(Program& program, Range root, Heap& heap);
  /// `value` is the coroutine's copy of what it has been sent.
  void receive(Program& program, Range value, const Heap& heap);
  void enter() noexcept {
    if (watcher_ != nullptr || streams_ != nullptr) enter_watched();
  }
  void leave() noexcept {
    if (watcher_ != nullptr || streams_ != nullptr) leave_watched();
  }
  void save(Program& program, Image& image, v1::VariableUse& saved);
  void restore(Program& program, const v1::VariableUse& saved, bool checks);

 private:
  struct Streams;

  void adopt(const WatchList& list);
  /// Watches what `words` lead to as well. `may_have_run` is as for `Watcher::change_list`.
  void widen(std::vector<Address> words, bool may_have_run);
  void follow_holders();
  void enter_watched() noexcept;
  void leave_watched() noexcept;

  /// Null if its code has no variable to watch, as is usual.
  std::unique_ptr<Watcher> watcher_;
  const WatchList* list_ = nullptr;
  /// What `widen` has been given, in order.
  std::vector<Address> followed_;
  /// Null if its code names no standard stream.
  std::unique_ptr<Streams> streams_;
};

/// Called before and after the outermost initializer of a static or a `call_once`. What that
/// changes is the process's doing, whichever coroutine gets there first.
void before_initializer() noexcept;
void after_initializer() noexcept;

/// Notes the functions that a step's `closure` points to. A task takes their addresses, but does
/// not run them.
void note_step_functions(Range closure);

}  // namespace perdure::detail
