#pragma once

// The part of `Coroutine` that does not depend on its types.

#include <perdure/detail/body.hpp>
#include <perdure/owner.hpp>
#include <perdure/snapshot.hpp>

#include <cstddef>
#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <typeinfo>

namespace perdure {
struct CoroutineOptions;
}

namespace perdure::detail {

class Fiber;

struct FiberDeleter {
  void operator()(Fiber* fiber) const noexcept;
};
using FiberPtr = std::unique_ptr<Fiber, FiberDeleter>;

/// A coroutine's template arguments, and the channel that they make.
struct CoroutineTypes {
  const std::type_info& out;
  const std::type_info& in;
  const std::type_info& result;
  const std::type_info& channel;
};

/// A call to make, on the caller's stack, with a coroutine's heap behind `new`.
class HeapTask {
 public:
  template <class Function>
  explicit HeapTask(const Function& function)
      : function_(&function),
        call_([](const void* erased) { (*static_cast<const Function*>(erased))(); }) {}

  void operator()() const { call_(function_); }

 private:
  const void* function_;
  void (*call_)(const void*);
};

class Core {
 public:
  /// Makes a stack with room for a body at `body_storage()`, and a heap.
  Core(const CoroutineOptions& options, std::size_t body_bytes, std::size_t body_alignment);
  Core(const Snapshot& snapshot, const CoroutineTypes& types, const ResumeOptions& options);
  Core(Core&& other) noexcept;
  Core& operator=(Core&& other) noexcept;
  ~Core();

  [[nodiscard]] std::byte* body_storage() const;
  /// Takes over the body that was built there, and leaves it suspended before its first statement.
  void start(BodyBase& body);

  [[nodiscard]] bool done() const noexcept { return fiber_ == nullptr; }
  [[nodiscard]] BodyBase& body() const noexcept { return *body_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] Owner owner() const noexcept { return owner_; }

  /// Continues the body. Returns true if it yielded; otherwise `finish` comes next.
  bool run();
  /// Unwinds the body. `finish` comes next.
  void unwind();
  /// Gives up the stack and the heap, and throws what the body threw.
  void finish();
  /// Throws what the body threw, or else `Errc::invalid_state`.
  [[noreturn]] void fail_for_lack_of_result() const;
  [[noreturn]] void fail_for_lack_of_value() const;

  void on_own_heap(HeapTask task);
  /// The body may call the functions that `value`, its copy of what was sent, leads to.
  void note_sent(const void* value, std::size_t bytes);
  /// Whether `object` is in the memory that `snapshot` restores.
  static bool holds(const Snapshot& snapshot, const void* object);

  [[nodiscard]] Snapshot snapshot(const CoroutineTypes& types,
                                  const SnapshotOptions& options) const;
  SnapshotInfo save_snapshot(const CoroutineTypes& types, const std::filesystem::path& path,
                             const SnapshotKeys& keys, const SnapshotOptions& options) const;

 private:
  /// The fiber, if the coroutine is suspended. `operation` completes "cannot ...".
  Fiber& suspended(const char* operation) const;
  /// Apart from `run`, so that the usual way needs no frame.
  bool check_and_run();
  void discard() noexcept;

  // Once the coroutine is done, nothing here points outside the holder's own memory, so that a
  // coroutine that holds a finished one can be snapshotted.
  FiberPtr fiber_;
  BodyBase* body_ = nullptr;
  std::string name_;
  Owner owner_;
  std::exception_ptr failure_;
};

}  // namespace perdure::detail
