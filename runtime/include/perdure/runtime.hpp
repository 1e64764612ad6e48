#pragma once

#include <perdure/context.hpp>
#include <perdure/detail/definition.hpp>
#include <perdure/handle.hpp>
#include <perdure/runtime_options.hpp>
#include <perdure/schedule.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace perdure {

/// What came of re-executing one history.
struct ReplayResult {
  std::string task_id;
  std::string task_name;
  /// How the code and the history differ, with both sides, or empty if they do not.
  std::string divergence;

  [[nodiscard]] bool ok() const noexcept { return divergence.empty(); }
};

/// Runs tasks so that they finish whatever happens to the process. Until `start` it is only a
/// client of the store, whose tasks another process may run.
///
/// Any thread may call it, a step's too. A task's own code may not, and gets `Errc::invalid_state`.
/// A call that changes the store returns once the change is synced. If the store stays unavailable
/// for `store_timeout`, it throws `Error` with `Errc::unavailable`, and may still take effect
/// later. A failure that waiting does not cure is thrown at once, with `io`, `store_in_use` or
/// `unsupported`. An id that no task has gives `Errc::unknown_task`.
class Runtime {
 public:
  /// Opens the store. Throws `Error` with `Errc::io`, `unavailable`, `unrecognized`, `unsupported`
  /// or `invalid_argument`. With no `store`, the runtime can only `replay`.
  explicit Runtime(const RuntimeOptions& options);
  /// Does `shutdown(options.shutdown_grace)`.
  virtual ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Names a function that takes `Context&` and then the task's arguments. Each task runs its own
  /// copy. Arguments and result are Protobuf messages, or anything that nlohmann/json converts.
  /// A lambda that captures the service's objects has every snapshot refused: `provide` them.
  ///
  /// Throws `Error` with `Errc::invalid_argument` if the name is taken, and `invalid_state` after
  /// `start`.
  template <class Function>
  void define(std::string_view name, const Function& function) {
    add_definition(name, detail::make_definition(function));
  }

  /// Makes `object` what `service<T>()` gives in steps. It must outlive them, and `T` must
  /// be its very type. Throws `Error` with `Errc::invalid_argument` for a second `T`, or a null
  /// one.
  template <class T>
  void provide(T& object) {
    static_assert(
        !std::is_pointer_v<T> && !requires { object.get_deleter(); },
        "perdure: provide the object itself or a shared_ptr, and no other pointer");
    provide(std::shared_ptr<T>{std::shared_ptr<T>{}, &object});
  }

  template <class T>
  void provide(std::shared_ptr<T> object) {
    add_service(typeid(T), std::const_pointer_cast<std::remove_const_t<T>>(std::move(object)),
                std::is_const_v<T>);
  }

  /// Begins to run tasks, unfinished ones first. Throws `Error` with `Errc::store_in_use`, with
  /// `not_pinned` if snapshots are required and cannot be taken, and with `invalid_state` the
  /// second time.
  void start();

  /// Starts no more tasks or steps, lets running steps finish until `grace` has passed, and hands
  /// every task back to the store. No task is unwound, and a step that is still running will run
  /// again elsewhere. Returns whether all of that was done in time. The runtime cannot start again.
  template <class Rep, class Period>
  bool shutdown(std::chrono::duration<Rep, Period> grace) {
    return stop(detail::to_duration(grace));
  }

  /// Makes a task of the definition `name`, or finds the one that has `id`.
  ///
  /// Throws `Error` with `Errc::conflict` if that one has another name or input, `unknown_task` if
  /// no worker defines the name, `invalid_argument` if the arguments do not fit this runtime's
  /// definition, and `limit_exceeded`.
  template <class Result = void, class... Arguments>
  Handle<Result> submit(const SubmitOptions& options, std::string_view name, std::string_view id,
                        const Arguments&... arguments) {
    return Handle<Result>{
        add_task(options, name, id, detail::SourceOf<Arguments...>{arguments...})};
  }

  template <class Result = void, class... Arguments>
  Handle<Result> submit(std::string_view name, std::string_view id, const Arguments&... arguments) {
    return submit<Result>(SubmitOptions{}, name, id, arguments...);
  }

  template <class Result = void>
  [[nodiscard]] Handle<Result> handle(std::string_view id) const {
    return Handle<Result>{find_task(id)};
  }

  /// Adds to the task's inbox. Returns false for a repeated idempotency key. Throws `Error` with
  /// `Errc::invalid_state` if the task has ended.
  template <class T = detail::Nothing>
  bool signal(std::string_view id, std::string_view name, const T& value = {},
              const SignalOptions& options = {}) {
    return add_signal(id, name, detail::SourceOf<T>{value}, options);
  }

  // The next five return whether they changed anything.

  /// Makes the task's next wait throw `Cancelled`, once the attempts that it is waiting for have
  /// returned. A task that has not started never does.
  bool cancel(std::string_view id);
  /// Ends the task as cancelled at once, with no clean-up, even if it is parked.
  bool terminate(std::string_view id);
  /// Holds the task, once its running attempts have returned. Throws `Error` with
  /// `Errc::invalid_state` if it has settled.
  bool pause(std::string_view id);
  bool resume(std::string_view id);
  /// Re-executes a diverged, crashed or failed task from its journal. A step whose failure ended it
  /// is tried afresh. Throws `Error` with `Errc::invalid_state` for any other task.
  bool retry(std::string_view id);

  /// The store keeps these for all its workers.
  void limit_queue(std::string_view queue, const QueueLimits& limits);
  void pause_queue(std::string_view queue);
  void resume_queue(std::string_view queue);

  /// Submits a task of the definition `name` at each tick, once among all workers, with the id
  /// `<schedule_name>@<tick in UTC>`. The store keeps the schedule, and a later call replaces it.
  /// Throws `Error` with `Errc::invalid_argument` for a bad `when`, and as `submit` does.
  template <class... Arguments>
  void schedule(std::string_view schedule_name, const Schedule& when, std::string_view name,
                const Arguments&... arguments) {
    set_schedule(schedule_name, when, name, detail::SourceOf<Arguments...>{arguments...});
  }

  /// Ends the ticks. It does nothing if the store has no such schedule.
  void unschedule(std::string_view schedule_name);

  [[nodiscard]] RuntimeCounters counters() const;

  /// Re-executes a file from `perdure tasks export` against this runtime's definitions, on the
  /// calling thread. It runs no step and uses no store. Throws `Error` if the file cannot be read.
  [[nodiscard]] ReplayResult replay(const std::filesystem::path& history) const;

  /// Does the same for every task in the store that has started and not ended, changing nothing.
  /// Returns those that this build could not recover.
  [[nodiscard]] std::vector<ReplayResult> check_unfinished() const;

 protected:
  explicit Runtime(detail::Engine& shared);
  [[nodiscard]] detail::Engine& engine() const { return *engine_; }

 private:
  void add_definition(std::string_view name, detail::Definition definition);
  void add_service(const std::type_info& type, std::shared_ptr<void> object, bool is_const);
  bool stop(Duration grace);
  detail::HandleBase add_task(const SubmitOptions& options, std::string_view name,
                              std::string_view id, const detail::ValueSource& input);
  [[nodiscard]] detail::HandleBase find_task(std::string_view id) const;
  bool add_signal(std::string_view id, std::string_view name, const detail::ValueSource& value,
                  const SignalOptions& options);
  void set_schedule(std::string_view schedule_name, const Schedule& when, std::string_view name,
                    const detail::ValueSource& input);

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace perdure
