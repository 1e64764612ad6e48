#pragma once

#include <memory>
#include <utility>

#include "runtime/arch/call_stubs.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::v1 {
class LibraryUse;
}

namespace perdure::detail {

class BodyBase;
class Program;
class StateWatch;
struct EntryPoint;

/// The shared libraries, and the processor's features, that one coroutine has used. `Footprint`
/// says when each member is called.
class LibraryUse {
 public:
  LibraryUse() noexcept;
  ~LibraryUse();

  void begin(Program& program, const BodyBase& body);
  void enter() noexcept {
    outer_ = std::exchange(perdure_call_listener, this);
    if (outer_ != nullptr || watches_always_) [[unlikely]]
      enter_slowly();
  }
  void leave() noexcept {
    if (watch_ != nullptr) [[unlikely]]
      end_watch();
    perdure_call_listener = outer_;
  }
  /// An image without a stack gets only the offences, at next to no cost.
  void save(Program& program, Image& image, v1::LibraryUse& saved);
  void restore(Program& program, const v1::LibraryUse& saved, bool checks);

  /// Around the initializer of a static or a `call_once`, which any process would run again.
  /// `gate` is the word that lets one caller in.
  static void before_initializer(const int& gate) noexcept;
  static void after_initializer() noexcept;

  /// As `perdure_screen_call` and `perdure_report_call`.
  [[nodiscard]] bool must_hear_of(const EntryPoint& entry, const CallArguments& arguments) const;
  void hear_of(EntryPoint& entry, const CallArguments& arguments);

  void hear_of_free(Address block);

  /// When the running coroutine takes the object of a `perdure::External`, and when that goes.
  static void use_external(const void* object);
  static void forget_external(const void* object) noexcept;

 private:
  struct Record;

  void enter_slowly() noexcept;
  void end_watch() noexcept;
  void pause_watch() noexcept;
  Record& record();

  void* outer_ = nullptr;
  /// From the first call of a library until the next yield.
  std::unique_ptr<StateWatch> watch_;
  /// The executable can change libraries without a call that passes a stub.
  bool watches_always_ = false;
  bool was_comparing_ = false;
  /// Most coroutines never need one.
  std::unique_ptr<Record> record_;
};

}  // namespace perdure::detail
