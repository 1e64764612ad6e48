#pragma once

#include <perdure/detail/codec.hpp>
#include <perdure/task_info.hpp>
#include <perdure/time.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace perdure {

class Runtime;

namespace detail {

class Engine;
enum class TaskKey : std::int64_t;

class HandleBase {
 public:
  // A move copies, so that no handle is ever empty.
  HandleBase(const HandleBase&) = default;
  HandleBase& operator=(const HandleBase&) = default;

  [[nodiscard]] const std::string& id() const noexcept { return id_; }
  [[nodiscard]] TaskStatus status() const;

  /// Returns whether `get` would not block: the task has settled, or the runtime has stopped.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(std::chrono::duration<Rep, Period> timeout) const {
    return wait(to_duration(timeout));
  }

  /// The task's latest value of that name, if it has published one.
  template <class T>
  [[nodiscard]] std::optional<T> published(std::string_view name) const {
    return wait_published<T>(name, Duration{});
  }

  /// Waits for a published value that `accept` returns true for. Returns nothing if the time runs
  /// out or the task settles first. Values that follow each other quickly may be missed.
  template <class T, class Rep, class Period>
  [[nodiscard]] std::optional<T> wait_published(
      std::string_view name, std::chrono::duration<Rep, Period> timeout,
      const std::type_identity_t<std::function<bool(const T&)>>& accept = nullptr) const {
    std::optional<T> value;
    watch_published(name, to_duration(timeout), [&](std::string_view text) {
      value.emplace(decode<T>(text));
      if (accept && !accept(*value)) value.reset();
      return value.has_value();
    });
    return value;
  }

 protected:
  void read_result(ValueSink& sink) const;
  void when_settled(std::function<void()> callback) const;

 private:
  friend Runtime;
  HandleBase(std::shared_ptr<Engine> engine, TaskKey key, std::string_view id)
      : engine_(std::move(engine)), key_(key), id_(id) {}

  [[nodiscard]] bool wait(Duration timeout) const;
  void watch_published(std::string_view name, Duration timeout,
                       const std::function<bool(std::string_view)>& accept) const;

  std::shared_ptr<Engine> engine_;
  TaskKey key_;
  std::string id_;
};

}  // namespace detail

/// Refers to a task, wherever it runs. It may be copied, used on any thread, and kept after its
/// runtime is gone. A task has *settled* when it has ended, or is parked as diverged or crashed.
///
/// Its calls throw `Error` with `Errc::invalid_state` in a task's own code, and `invalid_argument`
/// for a value of another type than is asked for. After pruning, `get` and `status` throw
/// `unknown_task`.
template <class Result = void>
class Handle : public detail::HandleBase {
 public:
  /// Blocks until the task has settled, and returns its result.
  ///
  /// Throws `Cancelled`, or `Error` with `Errc::task_failed`, `diverged`, `crashed` or
  /// `snapshot_refused`, and with `shut_down` if the runtime stops first.
  Result get() const {
    detail::SinkOf<Result> sink;
    read_result(sink);
    if constexpr (!std::is_void_v<Result>) return std::move(*sink.value);
  }

  /// Calls `callback` once, when `get` would no longer block: on a thread of the runtime, or on
  /// this one if that is so already. What it throws is dropped. It does not outlive the process.
  void on_settled(std::function<void(const Handle&)> callback) const {
    when_settled([self = *this, callback = std::move(callback)] { callback(self); });
  }

 private:
  friend Runtime;
  explicit Handle(const HandleBase& base) : HandleBase(base) {}
};

}  // namespace perdure
