#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <span>
#include <thread>

#include "runtime/task/environment.hpp"
#include "schema/base/mutex.hpp"

namespace perdure::detail {

class Job {
 public:
  virtual ~Job() = default;
  virtual void run() noexcept = 0;

 private:
  friend class JobPool;
  /// Whether it takes one of the pool's places. The pool's mutex guards it.
  bool counted_ = false;
};

/// Runs jobs in order, on threads that it makes as they are needed. Each thread shares the pool, so
/// a job that never returns harms nothing when the pool's owner is gone.
class JobPool : public std::enable_shared_from_this<JobPool> {
 public:
  /// With no places, jobs wait for `take`.
  explicit JobPool(std::size_t places) : places_(places) {}

  /// Takes the jobs.
  void post(std::span<std::shared_ptr<Job>> jobs);
  void post(std::shared_ptr<Job> job) { post({&job, 1}); }
  /// Gives a running job's place to another.
  void release_place(Job& job);
  /// Null if none is queued.
  std::shared_ptr<Job> take();
  [[nodiscard]] std::size_t queued();

  /// Lets the jobs finish until `deadline`, and ends the threads. Those still at work are left.
  void close(SteadyTime deadline);

 private:
  struct Thread {
    std::thread handle;
    bool working = false;
  };

  void call_thread() PERDURE_REQUIRES(mutex_);
  void work(Thread& self);

  const std::size_t places_;
  Mutex mutex_;
  std::condition_variable called_;
  std::condition_variable drained_;
  std::deque<std::shared_ptr<Job>> queue_ PERDURE_GUARDED_BY(mutex_);
  std::list<Thread> threads_ PERDURE_GUARDED_BY(mutex_);
  std::size_t running_ PERDURE_GUARDED_BY(mutex_) = 0;
  std::size_t idle_ PERDURE_GUARDED_BY(mutex_) = 0;
  /// A thread is on its way to the queue, and will call the next if there is more.
  bool calling_ PERDURE_GUARDED_BY(mutex_) = false;
  bool closed_ PERDURE_GUARDED_BY(mutex_) = false;
};

}  // namespace perdure::detail
