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

Engine::Engine(const RuntimeOptions& options, std::shared_ptr<const Surroundings> surroundings,
               Sizes sizes)
    : workshop_(checked(options), std::move(surroundings), sizes.schedulers, sizes.step_threads),
      callbacks_(std::make_shared<JobPool>(sizes.callback_threads)) {
  workshop_.definitions.emplace(schedule_task_name, schedule_task());
  if (!Connection::is_given(options.store)) return;
  clerk_.emplace(workshop_, Connection::open(options.store));
  workshop_.reader = Connection::open(options.store);
  if (!options.trace_dir.empty()) start_trace();
  for (const auto& mailbox : workshop_.mailboxes)
    schedulers_.emplace_back(workshop_, *clerk_, *mailbox);
}

void Engine::start_trace() {
  const RuntimeOptions& options = workshop_.options;
  try {
    recorder_.emplace(options.trace_dir, options.trace);
  } catch (const Error& error) {
    // A wrong path is the caller's to mend, but a full disk must not keep the service down.
    if (error.code() != Errc::io || !is_disk_full(options.trace_dir)) throw;
    workshop_.emit(RuntimeEvent::Kind::trace_unavailable, {}, {}, error.what());
  }
}

Clerk& Engine::clerk() {
  if (!clerk_) {
    fail(Errc::invalid_argument, "this runtime has no store; set `store` to perdure::sqlite(path)");
  }
  return *clerk_;
}

bool Engine::is_new() { return stage_ == Stage::idle; }

void Engine::define(std::string_view name, Definition definition) {
  check_name(name, "a definition's name");
  const std::lock_guard lock{definitions_mutex_};
  if (!is_new()) fail(Errc::invalid_state, "cannot define `", name, "`: the runtime has started");
  if (!workshop_.definitions.emplace(name, std::move(definition)).second) {
    fail(Errc::invalid_argument, "cannot define `", name, "`: it is defined already");
  }
}

const Definition* Engine::definition(std::string_view name) {
  const std::lock_guard lock{definitions_mutex_};
  const auto found = workshop_.definitions.find(name);
  return found != workshop_.definitions.end() ? &found->second : nullptr;
}

Worker Engine::new_worker() const {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  Worker worker{.id = concat(host.data(), ':', ::getpid(), ':', std::hex, random_word() >> 32),
                .build_id = this_program().build_id(),
                .names = {},
                .lease = to_duration(workshop_.options.lease)};
  for (const auto& [name, definition] : workshop_.definitions) worker.names.push_back(name);
  return worker;
}

void Engine::start() {
  const std::scoped_lock lock{stage_mutex_, definitions_mutex_};
  if (!is_new()) fail(Errc::invalid_state, "a runtime starts only once");
  if (workshop_.options.snapshots.required) this_program().require_pinned("require snapshots");
  clerk().join(new_worker());
  stage_ = Stage::working;
  start_working();
}

bool Engine::stop(Duration grace) {
  {
    const std::lock_guard lock{stage_mutex_};
    if (stage_.exchange(Stage::stopped) == Stage::working) stopped_in_time_ = stop_working(grace);
  }
  workshop_.watchers.close();
  return stopped_in_time_;
}

void Engine::close() {
  const Duration grace = to_duration(workshop_.options.shutdown_grace);
  stop(grace);
  if (!clerk_) return;
  const SteadyTime now = Surroundings{}.steady();
  callbacks_->close(now + std::max<Duration>(grace, std::chrono::seconds{1}));
  workshop_.steps->close(now);
  // Those that no thread has taken, and those that hold handles, which hold this.
  while (const auto callback = callbacks_->take()) callback->run();
  while (workshop_.steps->take()) {
  }
  for (const auto& mailbox : workshop_.mailboxes) mailbox->close();
  stop_clerk();
  clerk_->close();
  recorder_.reset();
}

Reply Engine::ask(Request request) {
  const std::shared_ptr<Errand> errand = clerk().request(std::move(request));
  const Duration patience = std::max<Duration>(to_duration(workshop_.options.store_timeout),
                                               std::chrono::milliseconds{1});
  while (!await(errand->answered, patience, Awaited::store)) {
    if (const std::string cause = clerk().outage(); !cause.empty()) {
      fail(Errc::unavailable, cause, "; the request may still take effect");
    }
  }
  // A plain copy would share its message with the clerk's thread, by a count that TSan cannot see.
  if (const auto& error = errand->reply.error) fail(error->code(), error->what());
  return errand->reply;
}

void Engine::bear_with(const Error& error, SteadyTime since) {
  const Duration waited = workshop_.surroundings->steady() - since;
  if (error.code() != Errc::unavailable || waited >= workshop_.options.store_timeout) throw error;
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
}

bool Engine::is_settled(TaskKey task) {
  return with_store([&](Connection& store) { return !store.settled_among({&task, 1}).empty(); });
}

bool Engine::wait_until_settled(TaskKey task, Duration timeout) {
  for (const SteadyTime deadline = workshop_.surroundings->steady() + timeout;;) {
    const Watch watch{workshop_.watchers, task, Watchers::News::settled};
    const bool stopped = workshop_.watchers.closed();
    if (is_settled(task) || stopped) return true;
    const Duration left =
        timeout == longest_duration ? timeout : deadline - workshop_.surroundings->steady();
    if (!await(*watch.latch, left, Awaited::task)) return is_settled(task);
  }
}

void Engine::watch_published(TaskKey task, Duration timeout, const std::function<bool()>& check) {
  for (const SteadyTime deadline = workshop_.surroundings->steady() + timeout;;) {
    const Watch watch{workshop_.watchers, task, Watchers::News::published};
    const Duration left = deadline - workshop_.surroundings->steady();
    const bool is_last = left <= Duration{} || workshop_.watchers.closed() || is_settled(task);
    if (check() || is_last) return;
    await(*watch.latch, std::min(left, look_interval()), Awaited::task);
  }
}

void Engine::when_settled(TaskKey task, std::function<void()> callback) {
  const auto job = std::make_shared<Callback>(std::move(callback));
  if (workshop_.watchers.closed() || is_settled(task)) {
    job->run();
    return;
  }
  // If it has settled since, the clerk's next look finds that.
  workshop_.watchers.add(task, Watchers::News::settled,
                         [pool = callbacks_, job] { pool->post(job); });
}

}  // namespace perdure::detail
