#include "runtime/engine/engine.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/engine/schedule_task.hpp"
#include "runtime/store/payload.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

class Callback final : public Job {
 public:
  explicit Callback(std::function<void()> function) : function_(std::move(function)) {}

  void run() noexcept override {
    try {
      function_();
    } catch (...) {
      // There is nobody to tell.
    }
  }

 private:
  std::function<void()> function_;
};

/// Watches a task for as long as it exists.
class Watch {
 public:
  Watch(Watchers& watchers, TaskKey task, Watchers::News wanted)
      : watchers_(&watchers),
        token_(watchers.add(task, wanted, [told = latch] { told->open(); })) {}
  ~Watch() { watchers_->remove(token_); }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  const std::shared_ptr<Latch> latch = std::make_shared<Latch>();

 private:
  Watchers* watchers_;
  Watchers::Token token_;
};

bool is_disk_full(const std::filesystem::path& folder) {
  constexpr std::uintmax_t least_bytes = 1 << 20;
  std::error_code error;
  std::filesystem::path existing = std::filesystem::absolute(folder);
  while (!std::filesystem::exists(existing, error)) existing = existing.parent_path();
  const std::filesystem::space_info space = std::filesystem::space(existing, error);
  return space.capacity != 0 && space.available < least_bytes;
}

const RuntimeOptions& checked(const RuntimeOptions& options) {
  check_stack_bytes(options.stack_bytes);
  if (options.step_threads == 0) fail(Errc::invalid_argument, "step_threads must not be 0");
  if (options.max_crashes == 0) fail(Errc::invalid_argument, "max_crashes must not be 0");
  if (options.lease < std::chrono::milliseconds{100}) {
    fail(Errc::invalid_argument, "lease must be at least 100 ms");
  }
  return options;
}

}  // namespace

void require_client(std::string_view operation) {
  const Fiber* running = this_thread.running;
  if (running != nullptr && dynamic_cast<const TaskBodyBase*>(running->body()) != nullptr) {
    fail(Errc::invalid_state, "cannot ", operation,
         " from a task's own code, which would do it again on re-execution; use the Context, or a "
         "step");
  }
}

Engine::Engine(const RuntimeOptions& given, std::shared_ptr<Environment> clocks, Sizes sizes)
    : options_(checked(given)),
      environment_(std::move(clocks)),
      telemetry_(options_),
      executor_{std::make_shared<JobPool>(sizes.step_threads), Mailboxes{sizes.schedulers}},
      host_{options_, *environment_, definitions_, executor_, telemetry_},
      residency_(options_.memory_budget_bytes),
      callbacks_(std::make_shared<JobPool>(sizes.callback_threads)) {
  definitions_.emplace(schedule_task_name, schedule_task());
  if (!Connection::is_given(options_.store)) return;
  committer_.emplace(Connection::open(options_.store), host_, residency_, watchers_);
  host_.reader = Connection::open(options_.store);
  if (!options_.trace_dir.empty()) start_trace();
  for (const auto& mailbox : executor_.mailboxes)
    schedulers_.emplace_back(host_, residency_, *committer_, *mailbox);
}

void Engine::start_trace() {
  try {
    recorder_.emplace(options_.trace_dir, options_.trace);
  } catch (const Error& error) {
    // A wrong path is the caller's to mend, but a full disk must not keep the service down.
    if (error.code() != Errc::io || !is_disk_full(options_.trace_dir)) throw;
    telemetry_.emit(RuntimeEvent::Kind::trace_unavailable, {}, {}, error.what());
  }
}

RuntimeCounters Engine::counters() const {
  RuntimeCounters counters = telemetry_.counters();
  counters.resident_tasks = residency_.tasks();
  counters.resident_bytes = residency_.bytes();
  counters.queued_steps = executor_.pool->queued();
  return counters;
}

Committer& Engine::committer() {
  if (!committer_) {
    fail(Errc::invalid_argument, "this runtime has no store; set `store` to perdure::sqlite(path)");
  }
  return *committer_;
}

void Engine::define(std::string_view name, Definition definition) {
  check_name(name, "a definition's name");
  const Lock lock{definitions_mutex_};
  if (!is_new()) fail(Errc::invalid_state, "cannot define `", name, "`: the runtime has started");
  if (!definitions_.emplace(name, std::move(definition)).second) {
    fail(Errc::invalid_argument, "cannot define `", name, "`: it is defined already");
  }
}

const Definition* Engine::definition(std::string_view name) {
  const Lock lock{definitions_mutex_};
  const auto found = definitions_.find(name);
  return found != definitions_.end() ? &found->second : nullptr;
}

void Engine::join_store() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  Worker worker{.id = concat(host.data(), ':', ::getpid(), ':', std::hex, random_word() >> 32),
                .build_id = this_program().build_id(),
                .names = {},
                .lease = to_duration(options_.lease)};
  for (const auto& [name, definition] : definitions_) worker.names.push_back(name);
  committer().join(worker);
}

void Engine::start() {
  const Lock stage_lock{stage_mutex_};
  const Lock definitions_lock{definitions_mutex_};
  if (!is_new()) fail(Errc::invalid_state, "a runtime starts only once");
  if (options_.snapshots.required) this_program().require_pinned("require snapshots");
  join_store();
  stage_ = Stage::working;
  start_working();
}

bool Engine::stop(Duration grace) {
  Lock lock{stage_mutex_};
  if (stage_.exchange(Stage::stopped) == Stage::working) stopped_in_time_ = stop_working(grace);
  const bool in_time = stopped_in_time_;
  lock.unlock();
  watchers_.close();
  return in_time;
}

void Engine::close() {
  const Duration grace = to_duration(options_.shutdown_grace);
  stop(grace);
  if (!committer_) return;
  const SteadyTime now = Environment{}.steady();
  callbacks_->close(now + std::max<Duration>(grace, std::chrono::seconds{1}));
  executor_.pool->close(now);
  // Those that no thread has taken, and those that hold handles, which hold this.
  while (const auto callback = callbacks_->take()) callback->run();
  while (executor_.pool->take()) {
  }
  for (const auto& mailbox : executor_.mailboxes) mailbox->close();
  stop_committer();
  committer_->close();
  recorder_.reset();
}

Reply Engine::ask(Request request) {
  const std::shared_ptr<PendingRequest> pending = committer().request(std::move(request));
  const Duration patience =
      std::max<Duration>(to_duration(options_.store_timeout), std::chrono::milliseconds{1});
  while (!await(pending->answered, patience, Awaited::store)) {
    if (const std::string cause = committer().outage(); !cause.empty()) {
      fail(Errc::unavailable, cause, "; the request may still take effect");
    }
  }
  // A plain copy would share its message with the committer's thread, by a count that TSan cannot
  // see.
  if (const auto& error = pending->reply.error) fail(error->code(), error->what());
  return pending->reply;
}

void Engine::back_off(const Error& error, SteadyTime since) {
  const Duration waited = environment_->steady() - since;
  if (error.code() != Errc::unavailable || waited >= options_.store_timeout) throw error;
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
}

bool Engine::is_settled(TaskKey task) {
  return with_store([&](Connection& store) { return !store.settled_among({&task, 1}).empty(); });
}

bool Engine::wait_until_settled(TaskKey task, Duration timeout) {
  for (const SteadyTime deadline = environment_->steady() + timeout;;) {
    const Watch watch{watchers_, task, Watchers::News::settled};
    const bool stopped = watchers_.closed();
    if (is_settled(task) || stopped) return true;
    const Duration left = timeout == longest_duration ? timeout : deadline - environment_->steady();
    if (!await(*watch.latch, left, Awaited::task)) return is_settled(task);
  }
}

void Engine::watch_published(TaskKey task, Duration timeout, const std::function<bool()>& check) {
  for (const SteadyTime deadline = environment_->steady() + timeout;;) {
    const Watch watch{watchers_, task, Watchers::News::published};
    const Duration left = deadline - environment_->steady();
    const bool is_last = left <= Duration{} || watchers_.closed() || is_settled(task);
    if (check() || is_last) return;
    await(*watch.latch, std::min(left, look_interval()), Awaited::task);
  }
}

void Engine::when_settled(TaskKey task, std::function<void()> callback) {
  const auto job = std::make_shared<Callback>(std::move(callback));
  if (watchers_.closed() || is_settled(task)) {
    job->run();
    return;
  }
  // If it has settled since, the committer's next look finds that.
  watchers_.add(task, Watchers::News::settled, [pool = callbacks_, job] { pool->post(job); });
}

}  // namespace perdure::detail
