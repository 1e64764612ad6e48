#pragma once

#include <perdure/detail/body.hpp>
#include <perdure/detail/core.hpp>
#include <perdure/error.hpp>
#include <perdure/owner.hpp>
#include <perdure/snapshot.hpp>
#include <perdure/yield.hpp>

#include <cstddef>
#include <filesystem>
#include <new>
#include <optional>
#include <string>
#include <type_traits>

namespace perdure {

struct CoroutineOptions {
  /// Appears in errors, snapshots and traces.
  std::string name = "coroutine";
  /// From 16 KiB to 16 GiB. Only the pages that are used take memory. An overflow ends the process
  /// with a message that names the coroutine.
  std::size_t stack_bytes = 1024 * 1024;
  /// Past this many bytes in live blocks, `new` throws `std::bad_alloc`. 0 is no limit.
  std::size_t heap_limit_bytes = 0;
};

/// An ordinary function running on its own stack and heap, which can be saved whenever it is
/// suspended and continued by another process. It yields `Out`, is sent `In` and returns `Result`.
///
/// Arguments, captures and all three kinds of value cross by a copy that the receiving side owns.
/// Arguments and values that would alias, such as pointers, views and `shared_ptr`, do not compile.
/// The compiler cannot see into captures and structs: a snapshot is refused if they point outside.
///
/// It belongs to the thread that first continues it in each process. From any other, `next`, `send`
/// and `stop` throw `Error` with `Errc::wrong_thread`. Calls on one coroutine must not overlap.
/// Destroying a suspended coroutine stops it, and drops any exception.
template <class Out, class In = void, class Result = void>
class Coroutine {
  static_assert(detail::check_crossing<Out>() && detail::check_crossing<In>() &&
                detail::check_crossing<Result>());
  static_assert(
      std::is_default_constructible_v<detail::Storable<In>>,
      "perdure: a yield returns In{} when nothing was sent, so In needs that constructor");

 public:
  /// Prepares `function(yield, arguments...)`, which starts at the first `next`. A C string
  /// argument is copied as a `std::string`.
  ///
  /// Throws `Error` with `Errc::invalid_argument` for a bad option, or `Errc::limit_exceeded` if
  /// the system has no room for the stack.
  template <class Function, class... Arguments>
  Coroutine(const CoroutineOptions& options, const Function& function,
            const Arguments&... arguments)
      : core_(options, sizeof(Body<Function, Arguments...>),
              alignof(Body<Function, Arguments...>)) {
    detail::BodyBase* body = nullptr;
    core_.on_own_heap(detail::HeapTask{[&] {
      body = ::new (core_.body_storage()) Body<Function, Arguments...>(function, arguments...);
    }});
    core_.start(*body);
  }

  template <class Function, class... Arguments>
  requires(
      !std::is_same_v<Function, Coroutine> &&
      !std::is_same_v<Function, CoroutineOptions>) explicit Coroutine(const Function& function,
                                                                      const Arguments&... arguments)
      : Coroutine(CoroutineOptions{}, function, arguments...) {}

  /// The coroutine as it was at `snapshot`, with its generation raised by one. Its memory returns
  /// to the addresses it had, so a process holds at most one copy of a coroutine at a time.
  ///
  /// Throws `Error` with `Errc::not_pinned`, `wrong_build`, `wrong_type`, `address_in_use` or
  /// `resume_refused`, and then has changed nothing.
  [[nodiscard]] static Coroutine resume(const Snapshot& snapshot,
                                        const ResumeOptions& options = {}) {
    Coroutine coroutine{Resumed{}, snapshot, options};
    if (detail::Core::holds(snapshot, coroutine.channel().yield.yielded_)) coroutine.copy_value();
    return coroutine;
  }

  /// Runs the body to its next yield and returns true, or to its end and returns false. If the body
  /// throws, the coroutine is done and this throws the same exception.
  bool next() {
    if (done()) return false;
    if (!core_.run()) {
      finish();
      return false;
    }
    copy_value();
    return true;
  }

  /// The last value yielded, until the next `next`. A resumed coroutine has it too, unless it was
  /// an object outside the coroutine. Throws `Error` with `Errc::invalid_state` if there is none.
  [[nodiscard]] const detail::Storable<Out>& value() const requires(!std::is_void_v<Out>) {
    if (!value_) core_.fail_for_lack_of_value();
    return *value_;
  }

  /// Sets what the pending yield will return, without continuing the body. The last call wins.
  /// Throws `Error` with `Errc::invalid_state` unless the coroutine is suspended.
  void send(const detail::Storable<In>& value) requires(!std::is_void_v<In>) {
    core_.on_own_heap(detail::HeapTask{[&] { channel().yield.sent_.emplace(value); }});
    if constexpr (!std::is_arithmetic_v<In> && !std::is_enum_v<In>) {
      core_.note_sent(std::addressof(*channel().yield.sent_), sizeof value);
    }
  }

  /// Unwinds the body now, by throwing `Stopped` from its pending yield, and leaves the coroutine
  /// done. If the body throws something else instead, so does this. As with any exception, a yield
  /// inside a `noexcept` function then ends the process.
  void stop() {
    if (done()) return;
    core_.unwind();
    finish();
  }

  /// Whether the body has returned, thrown or been stopped. A moved-from coroutine is done.
  [[nodiscard]] bool done() const noexcept { return core_.done(); }

  /// What the body returned. Throws what the body threw, or `Error` with `Errc::invalid_state` if
  /// it has not returned.
  decltype(auto) result() const {
    if (!result_) core_.fail_for_lack_of_result();
    if constexpr (!std::is_void_v<Result>) return *result_;
  }

  [[nodiscard]] const std::string& name() const noexcept { return core_.name(); }
  [[nodiscard]] Owner owner() const noexcept { return core_.owner(); }

  /// Saves the live stack and the allocations that it can reach. Whether or not this succeeds, the
  /// coroutine goes on as if it had not been called.
  ///
  /// Throws `Error` with `Errc::invalid_state` unless the coroutine is suspended, `not_pinned`, or
  /// `snapshot_refused` if it holds something that would mean nothing in another process.
  [[nodiscard]] Snapshot snapshot(const SnapshotOptions& options = {}) const {
    return core_.snapshot(types(), options);
  }

  /// Does what `snapshot(options).save(path)` does, with no second copy of the state in memory.
  SnapshotInfo save_snapshot(const std::filesystem::path& path,
                             const SnapshotOptions& options = {}) const {
    return core_.save_snapshot(types(), path, {}, options);
  }

  /// The same for `snapshot(options).save(path, keys)`.
  SnapshotInfo save_snapshot(const std::filesystem::path& path, const SnapshotKeys& keys,
                             const SnapshotOptions& options = {}) const {
    return core_.save_snapshot(types(), path, keys, options);
  }

 private:
  using Channel = detail::Channel<Out, In, Result>;
  template <class Function, class... Arguments>
  using Body =
      detail::Body<Out, In, Result, std::decay_t<Function>, detail::ArgumentCopy<Arguments>...>;

  struct Resumed {};

  Coroutine(Resumed, const Snapshot& snapshot, const ResumeOptions& options)
      : core_(snapshot, types(), options) {}

  static detail::CoroutineTypes types() {
    return {typeid(Out), typeid(In), typeid(Result), typeid(Channel)};
  }

  [[nodiscard]] Channel& channel() const { return static_cast<Channel&>(core_.body()); }

  void copy_value() {
    if constexpr (!std::is_void_v<Out>) value_.emplace(*channel().yield.yielded_);
  }

  void finish() {
    try {
      if (channel().result) result_.emplace(*channel().result);
    } catch (...) {
      channel().failure = std::current_exception();
    }
    core_.finish();
  }

  detail::Core core_;
  std::optional<detail::Storable<Out>> value_;
  std::optional<detail::Storable<Result>> result_;
};

}  // namespace perdure
