#include "runtime/testing/simulation.hpp"

#include <boost/container_hash/hash.hpp>

#include <random>

#include "runtime/memory/step_blocks.hpp"
#include "schema/base/bytes.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

class VirtualTime final : public Environment {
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

/// Of the task's stack and heap, or 0 for no task.
std::size_t hash_memory(const Execution* task) {
  if (task == nullptr) return 0;
  const RuntimeWorkScope runtime_work;
  const Image image = task->fiber().image();
  std::size_t hash = 0;
  const auto add = [&](Range range) {
    boost::hash_combine(hash, std::hash<std::string_view>{}(text_of(bytes_in(range))));
  };
  add({image.stack.begin, image.root.end});
  for (const Block& block : image.blocks) add(block.range());
  return hash;
}

}  // namespace

Simulation::Simulation(const RuntimeOptions& options)
    : Engine(in_memory(options), std::make_shared<VirtualTime>(), {}) {}

bool Simulation::round() {
  if (in_round_) {
    fail(Errc::invalid_state,
         "a test runtime has one thread, so its steps and callbacks cannot wait for a task");
  }
  if (is_new()) start();
  in_round_ = true;
  bool worked = schedulers_.front().work();
  worked = commit() || worked;
  // One at a time, with all that follows from it, so that the order is the same after a crash.
  if (!worked) {
    if (const auto attempt = executor_.pool->take()) {
      run_attempt(static_cast<Attempt&>(*attempt));
      worked = true;
    } else if (const auto callback = callbacks_->take()) {
      callback->run();
      worked = true;
    }
  }
  in_round_ = false;
  if (!fault_.empty()) fail(Errc::invalid_state, std::exchange(fault_, {}));
  return worked;
}

void Simulation::run_attempt(Attempt& attempt) {
  const auto mock = mocks.find(attempt.name);
  attempt.run_with([&](StepCall& call, const CompletionBase& completion) {
    const std::size_t before = hash_memory(attempt.borrowed());
    try {
      mock != mocks.end() ? mock->second(call, completion) : call.run(completion);
    } catch (...) {
      completion.fail(std::current_exception());
    }
    if (hash_memory(attempt.borrowed()) == before) return;
    const RuntimeWorkScope runtime_work;
    fault_ = concat("step `", attempt.name, "` of task `", attempt.borrowed()->identity().id,
                    "` changed the task's memory, which re-execution would not repeat; "
                    "return the value from the step instead");
  });
}

void Simulation::crash_before(std::function<bool(TaskWrite&)> should_crash) {
  host_.requests_per_turn = 1;
  should_crash_ = std::move(should_crash);
}

bool Simulation::commit() {
  std::vector<PendingWrite> writes = committer().withdraw_writes();
  auto lost = writes.begin();
  while (lost != writes.end() && !(should_crash_ && should_crash_(lost->write))) ++lost;
  const bool crashes = lost != writes.end();
  writes.erase(lost, writes.end());
  committer().submit(writes, Committer::Caller::busy);
  // The clock stands still, so the committer's own next look would never come.
  committer().check_soon();
  const bool worked = committer().work();
  if (!crashes) return worked;

  schedulers_.front().drop_all();
  while (executor_.pool->take()) {
  }
  const Lock lock{definitions_mutex_};
  join_store();
  return true;
}

void Simulation::settle() {
  // A task may loop until it is told to stop.
  constexpr int most_rounds = 20'000;
  for (int rounds = 0; rounds < most_rounds && round(); ++rounds) {
  }
}

bool Simulation::skip_time(SteadyTime limit) {
  SteadyTime next = schedulers_.front().next_alarm();
  if (const auto work = committer().next_work())
    next = std::min(next, SteadyTime{*work - VirtualTime::origin});
  const SteadyTime until = std::min(next, limit);
  if (schedulers_.front().has_attempts() &&
      executor_.mailboxes.front()->wait_for(
          until == SteadyTime::max()
              ? last_callback_patience
              : std::min(until - environment_->steady(), callback_patience))) {
    return true;
  }
  if (until != SteadyTime::max())
    static_cast<VirtualTime&>(*environment_).elapsed =
        std::max(until, environment_->steady()).time_since_epoch();
  return next <= limit && next != SteadyTime::max();
}

bool Simulation::await(Latch& latch, Duration timeout, Awaited what) {
  if (what == Awaited::store) {
    commit();
    return latch.wait_for({});
  }
  const SteadyTime limit =
      timeout >= longest_duration ? SteadyTime::max() : environment_->steady() + timeout;
  while (!latch.wait_for({})) {
    if (round() || latch.wait_for({}) || skip_time(limit)) continue;
    if (limit == SteadyTime::max()) fail_for_waiting();
    return false;
  }
  return true;
}

void Simulation::fail_for_waiting() {
  std::string tasks;
  for (const TaskKey key : watchers_.tasks()) {
    if (const ResidentTask* task = schedulers_.front().find(key)) {
      tasks += concat("; task `", task->claim().id, "` ", task->describe_wait());
    }
  }
  for (const TaskRecord& task : host_.reader->list({.statuses = {TaskStatus::pending}})) {
    const std::string reason = host_.reader->read_result(task.key);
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
  committer().stop_claiming();
  return true;
}

}  // namespace perdure::detail

namespace perdure {

TestRuntime::TestRuntime(const RuntimeOptions& options)
    : Runtime(*std::make_shared<detail::Simulation>(options)) {}

void TestRuntime::add_mock(std::string_view step, detail::Mock mock) {
  detail::Simulation::of(*this).mocks.insert_or_assign(std::string{step}, std::move(mock));
}

void TestRuntime::run_for(Duration duration) { detail::Simulation::of(*this).run_for(duration); }

TimePoint TestRuntime::now() const { return engine().environment().wall(); }

}  // namespace perdure
