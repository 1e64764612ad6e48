#include "runtime/engine/simulation.hpp"

#include <random>

#include "schema/base/text.hpp"

namespace perdure::detail {

class VirtualTime final : public Surroundings {
 public:
  static constexpr TimePoint origin = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1};

  [[nodiscard]] TimePoint wall() const override { return origin + elapsed.load(); }
  [[nodiscard]] SteadyTime steady() const override { return SteadyTime{elapsed.load()}; }
  [[nodiscard]] std::uint64_t random(std::string_view task, std::uint64_t index) const override {
    const std::string name = concat(task, ' ', index);
    std::seed_seq seed(name.begin(), name.end());
    return std::mt19937_64{seed}();
  }

  std::atomic<Duration> elapsed{};
};

namespace {

/// How long, in real time, a step that finishes through a callback is waited for: before the clock
/// moves on, and before a wait is taken to be endless.
constexpr Duration callback_patience = std::chrono::seconds{1};
constexpr Duration last_callback_patience = std::chrono::seconds{30};

RuntimeOptions in_memory(RuntimeOptions options) {
  options.store = memory_store();
  return options;
}

}  // namespace

Simulation::Simulation(const RuntimeOptions& options)
    : Simulation(options, std::make_shared<VirtualTime>()) {}

Simulation::Simulation(const RuntimeOptions& options, const std::shared_ptr<VirtualTime>& time)
    : Engine(in_memory(options), time, {}), time_(time) {
  workshop_.rehearsal = &rehearsal_;
}

bool Simulation::round() {
  if (in_round_) {
    fail(Errc::invalid_state,
         "a test runtime has one thread, so its steps and callbacks cannot wait for a task");
  }
  if (is_new()) start();
  in_round_ = true;
  bool worked = schedulers_.front().work();
  worked = clerk().work() || worked;
  if (crashed_) restart();
  // One at a time, with all that follows from it, so that the order is the same after a crash.
  if (!worked) {
    auto job = workshop_.steps->take();
    if (!job) job = callbacks_->take();
    if (job) job->run();
    worked = job != nullptr;
  }
  in_round_ = false;
  if (!rehearsal_.fault.empty()) fail(Errc::invalid_state, std::exchange(rehearsal_.fault, {}));
  return worked;
}

void Simulation::crash_before(std::function<bool(const TaskWrite&)> should_crash) {
  clerk().before_commit = [this, should_crash = std::move(should_crash)](Batch& batch) {
    const auto lost = std::ranges::find_if(batch.writes, std::cref(should_crash));
    crashed_ = crashed_ || lost != batch.writes.end();
    batch.writes.erase(lost, batch.writes.end());
  };
}

void Simulation::restart() {
  crashed_ = false;
  schedulers_.front().drop_all();
  while (workshop_.steps->take()) {
  }
  clerk().forget_filings();
  clerk().join(new_worker());
}

void Simulation::settle() {
  // A task may loop until it is told to stop.
  constexpr int most_rounds = 20'000;
  for (int rounds = 0; rounds < most_rounds && round(); ++rounds) {
  }
}

bool Simulation::skip_time(SteadyTime limit) {
  SteadyTime next = schedulers_.front().next_alarm();
  if (const auto work = clerk().next_work())
    next = std::min(next, SteadyTime{*work - VirtualTime::origin});
  const SteadyTime until = std::min(next, limit);
  if (schedulers_.front().has_attempts() &&
      workshop_.mailboxes.front()->wait_for(
          until == SteadyTime::max() ? last_callback_patience
                                     : std::min(until - time_->steady(), callback_patience))) {
    return true;
  }
  if (until != SteadyTime::max())
    time_->elapsed = std::max(until, time_->steady()).time_since_epoch();
  return next <= limit && next != SteadyTime::max();
}

bool Simulation::await(Latch& latch, Duration timeout, Awaited what) {
  if (what == Awaited::store) {
    clerk().work();
    return latch.wait_for({});
  }
  const SteadyTime limit =
      timeout >= longest_duration ? SteadyTime::max() : time_->steady() + timeout;
  while (!latch.wait_for({})) {
    if (round() || latch.wait_for({}) || skip_time(limit)) continue;
    if (limit == SteadyTime::max()) fail_for_waiting();
    return false;
  }
  return true;
}

void Simulation::fail_for_waiting() {
  std::string tasks;
  for (const TaskKey key : workshop_.watchers.tasks()) {
    if (const ResidentTask* task = schedulers_.front().find(key)) {
      tasks += concat("; task `", task->claim().id, "` ", task->describe_wait());
    }
  }
  for (const TaskRecord& task : workshop_.reader->list({.statuses = {TaskStatus::pending}})) {
    const std::string reason = workshop_.reader->read_result(task.key);
    if (reason.empty()) continue;
    tasks += concat("; task `", task.id, "` cannot start: ", Failure::from_json(reason).message);
  }
  fail(Errc::invalid_state, "this would wait for ever, since nothing can run and no timer is set",
       tasks);
}

void Simulation::run_for(Duration duration) {
  Latch never;
  await(never, std::min(duration, longest_duration - Duration{1}), Awaited::task);
}

bool Simulation::stop_working(Duration) {
  schedulers_.front().drop_all();
  clerk().stop_claiming();
  return true;
}

}  // namespace perdure::detail

namespace perdure {

TestRuntime::TestRuntime(const RuntimeOptions& options)
    : Runtime(*std::make_shared<detail::Simulation>(options)) {}

void TestRuntime::add_mock(std::string_view step, detail::Mock mock) {
  detail::Simulation::of(*this).rehearsal().mocks.insert_or_assign(std::string{step},
                                                                   std::move(mock));
}

void TestRuntime::run_for(Duration duration) { detail::Simulation::of(*this).run_for(duration); }

TimePoint TestRuntime::now() const { return engine().workshop().surroundings->wall(); }

}  // namespace perdure
