#pragma once

#include <perdure/trace.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/engine/scheduler.hpp"

namespace perdure::detail {

/// One runtime's parts, and what clients ask of them. What moves the parts is left to a subclass:
/// threads, or a test's own thread.
class Engine : public std::enable_shared_from_this<Engine> {
 public:
  struct Sizes {
    unsigned schedulers = 1;
    unsigned step_threads = 0;
    unsigned callback_threads = 0;
  };

  Engine(const RuntimeOptions& options, std::shared_ptr<const Surroundings> surroundings,
         Sizes sizes);
  virtual ~Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] Workshop& workshop() { return workshop_; }

  void define(std::string_view name, Definition definition);
  /// Null if there is none.
  [[nodiscard]] const Definition* definition(std::string_view name);

  void start();
  /// As `Runtime::shutdown`.
  bool stop(Duration grace);
  /// After it, only reading works.
  void close();

  /// Commits the request, and throws its error.
  Reply ask(Request request);
  /// Calls `use` with the store, again and again while that is unavailable, up to `store_timeout`.
  template <class Use>
  auto with_store(const Use& use);
  /// A change was made behind the clerk's back.
  void poll_soon() { clerk().poll_soon(); }

  /// Returns true once the task has settled or the runtime has stopped, and false at the timeout.
  bool wait_until_settled(TaskKey task, Duration timeout);
  /// Calls `check` whenever the task may have published, until it returns true, the task has
  /// settled, or the time is up.
  void watch_published(TaskKey task, Duration timeout, const std::function<bool()>& check);
  void when_settled(TaskKey task, std::function<void()> callback);

 protected:
  enum class Awaited : std::uint8_t { store, task };

  /// Returns whether `latch` opened in time.
  virtual bool await(Latch& latch, Duration timeout, Awaited what) = 0;
  /// How often to look for what other processes publish.
  [[nodiscard]] virtual Duration look_interval() const = 0;
  virtual void start_working() = 0;
  /// Returns whether every task was handed back in time.
  virtual bool stop_working(Duration grace) = 0;
  virtual void stop_clerk() = 0;

  [[nodiscard]] Clerk& clerk();
  [[nodiscard]] bool has_store() const { return clerk_.has_value(); }
  [[nodiscard]] bool is_new();
  [[nodiscard]] Worker new_worker() const;

  Workshop workshop_;
  const std::shared_ptr<JobPool> callbacks_;

 private:
  enum class Stage : std::uint8_t { idle, working, stopped };

  void start_trace();
  [[nodiscard]] bool is_settled(TaskKey task);
  /// Throws unless there is still time to try again.
  void bear_with(const Error& error, SteadyTime since);

  std::optional<Clerk> clerk_;
  std::optional<TraceRecorder> recorder_;
  std::mutex stage_mutex_;
  std::mutex definitions_mutex_;
  std::atomic<Stage> stage_ = Stage::idle;
  bool stopped_in_time_ = true;

 protected:
  std::deque<Scheduler> schedulers_;
};

template <class Use>
auto Engine::with_store(const Use& use) {
  static_cast<void>(clerk());
  for (const SteadyTime since = workshop_.surroundings->steady();;) {
    try {
      return use(*workshop_.reader);
    } catch (const Error& error) {
      bear_with(error, since);
    }
  }
}

/// Throws `Errc::invalid_state` in a task's own code, which must not block or reach the process.
void require_client(std::string_view operation);

}  // namespace perdure::detail
