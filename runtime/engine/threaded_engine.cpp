// The engine of a `Runtime`, with a thread for the committer and one for each scheduler.

#include <pthread.h>
#include <perdure/runtime.hpp>

#include <thread>

#include "runtime/coroutine/thread_state.hpp"
#include "runtime/engine/engine.hpp"

namespace perdure::detail {

namespace {

using std::chrono::seconds;

/// The time that handing tasks back may take, beyond the grace for their steps.
constexpr Duration hand_back_time = seconds{2};

/// A thread that can be waited for with a deadline.
class EngineThread {
 public:
  /// The thread keeps `engine` alive, in case it is left behind.
  template <class Work>
  EngineThread(const char* name, std::shared_ptr<Engine> engine, Work work)
      : ended_(std::make_shared<Latch>()),
        thread_([name, engine = std::move(engine), work, ended = ended_] {
          ::pthread_setname_np(::pthread_self(), name);
          work();
          ended->open();
        }) {}

  /// Returns false if it had to be left running.
  bool finish(Duration timeout) {
    const bool ended = ended_->wait_for(timeout);
    if (ended) {
      thread_.join();
    } else {
      thread_.detach();
    }
    return ended;
  }

 private:
  std::shared_ptr<Latch> ended_;
  std::thread thread_;
};

class ThreadedEngine final : public Engine {
 public:
  explicit ThreadedEngine(const RuntimeOptions& options)
      : Engine(options, std::make_shared<Environment>(options.clock),
               {.schedulers = options.scheduler_threads != 0
                                  ? options.scheduler_threads
                                  : std::clamp(std::thread::hardware_concurrency(), 1U, 8U),
                .step_threads = options.step_threads,
                .callback_threads = options.step_threads}) {}

  void start_committer() {
    if (!has_store()) return;
    committer_thread_ = std::thread{[this] {
      ::pthread_setname_np(::pthread_self(), "perdure-store");
      while (!committer_stops_) {
        if (!committer().work()) committer().wait();
      }
    }};
  }

 private:
  bool await(Latch& latch, Duration timeout, Awaited) override {
    // The standard library counts nanoseconds, which run out after 292 years.
    return latch.wait_for(std::min<Duration>(timeout, std::chrono::years{100}));
  }

  [[nodiscard]] Duration look_interval() const override { return std::chrono::milliseconds{20}; }

  void start_working() override {
    watch_for_crashes();
    for (Scheduler& scheduler : schedulers_) {
      threads_.emplace_back("perdure-tasks", shared_from_this(), [&scheduler] {
        prepare_this_thread();
        while (!scheduler.drained()) {
          if (!scheduler.work() && !scheduler.drained()) scheduler.wait();
        }
      });
    }
    if (options_.retention > Duration{}) {
      pruner_.emplace("perdure-prune", shared_from_this(), [this] { prune_from_time_to_time(); });
    }
  }

  void prune_from_time_to_time() {
    const Duration retention = to_duration(options_.retention);
    std::shared_ptr<Connection> store;
    do {
      try {
        if (!store) store = Connection::open(options_.store);
        store->prune(environment_->wall() - retention, {});
      } catch (const Error&) {
        // The committer reports an outage, and the next round does this one's work.
      }
    } while (!stopping_.wait_for(
        std::clamp<Duration>(retention / 4, std::chrono::milliseconds{50}, seconds{60})));
  }

  bool stop_working(Duration grace) override {
    const auto now = [&] { return environment_->steady(); };
    const SteadyTime deadline = now() + std::min<Duration>(grace, std::chrono::years{100});
    stopping_.open();
    committer().stop_claiming();
    for (Scheduler& scheduler : schedulers_) scheduler.drain(deadline);

    bool in_time = true;
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      in_time = threads_[i].finish(deadline + hand_back_time - now()) &&
                !schedulers_[i].cut_short() && in_time;
    }
    const auto left = std::make_shared<Latch>();
    committer().leave(left);
    in_time = left->wait_for(std::max(deadline - now(), hand_back_time)) && in_time;
    if (pruner_) pruner_->finish(hand_back_time);
    return in_time;
  }

  void stop_committer() override {
    committer_stops_ = true;
    committer().poll_soon();
    committer_thread_.join();
  }

  std::thread committer_thread_;
  std::atomic<bool> committer_stops_ = false;
  std::deque<EngineThread> threads_;
  std::optional<EngineThread> pruner_;
  Latch stopping_;
};

}  // namespace

}  // namespace perdure::detail

perdure::Runtime::Runtime(const RuntimeOptions& options)
    : engine_(std::make_shared<detail::ThreadedEngine>(options)) {
  static_cast<detail::ThreadedEngine&>(*engine_).start_committer();
}
