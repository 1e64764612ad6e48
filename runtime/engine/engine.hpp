#pragma once

#include <perdure/trace.hpp>

#include <deque>
#include <memory>
#include <optional>

#include "runtime/engine/scheduler.hpp"
#include "schema/base/mutex.hpp"

namespace perdure::detail {

/// One runtime's parts, and what clients ask of them. A subclass decides which threads move them.
class Engine : public std::enable_shared_from_this<Engine> {
 public:
  struct Sizes {
    unsigned schedulers = 1;
    unsigned step_threads = 0;
    unsigned callback_threads = 0;
  };

  Engine(const RuntimeOptions& given, std::shared_ptr<Environment> clocks, Sizes sizes);
  virtual ~Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] const RuntimeOptions& options() const { return options_; }
  [[nodiscard]] const Environment& environment() const { return *environment_; }
  [[nodiscard]] const std::shared_ptr<Connection>& reader() const { return host_.reader; }
  [[nodiscard]] Services& services() const { return *executor_.services; }
  [[nodiscard]] RuntimeCounters counters() const;
  [[nodiscard]] bool has_stopped() { return watchers_.closed(); }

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
  /// For a change to the store that did not go through the committer.
  void poll_soon() { committer().poll_soon(); }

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
  virtual void stop_committer() = 0;

  [[nodiscard]] Committer& committer();
  [[nodiscard]] bool has_store() const { return committer_.has_value(); }
  [[nodiscard]] bool is_new() const { return stage_ == Stage::idle; }
  /// Joins the store as a new worker, with the definitions that there are.
  void join_store() PERDURE_REQUIRES(definitions_mutex_);

  const RuntimeOptions options_;
  const std::shared_ptr<Environment> environment_;
  Mutex definitions_mutex_;
  /// Fixed once the runtime has started, so tasks read them through `host_` with no lock.
  Definitions definitions_ PERDURE_GUARDED_BY(definitions_mutex_);
  Telemetry telemetry_;
  const StepExecutor executor_;
  TaskHost host_;
  Residency residency_;
  Watchers watchers_;
  const std::shared_ptr<JobPool> callbacks_;

 private:
  enum class Stage : std::uint8_t { idle, working, stopped };

  void start_trace();
  [[nodiscard]] bool is_settled(TaskKey task);
  /// Throws unless there is still time to try again.
  void back_off(const Error& error, SteadyTime since);

  std::optional<Committer> committer_;
  std::optional<TraceRecorder> recorder_;
  /// Held while the stage changes, and taken before `definitions_mutex_`.
  Mutex stage_mutex_;
  std::atomic<Stage> stage_ = Stage::idle;
  bool stopped_in_time_ PERDURE_GUARDED_BY(stage_mutex_) = true;

 protected:
  std::deque<Scheduler> schedulers_;
};

template <class Use>
auto Engine::with_store(const Use& use) {
  static_cast<void>(committer());
  for (const SteadyTime since = environment_->steady();;) {
    try {
      return use(*host_.reader);
    } catch (const Error& error) {
      back_off(error, since);
    }
  }
}

/// Throws `Errc::invalid_state` in a task's own code, which must not block or reach the process.
void require_client(std::string_view operation);

}  // namespace perdure::detail
