#include "runtime/engine/job_pool.hpp"

#include <system_error>
#include <vector>

namespace perdure::detail {

void JobPool::post(std::span<std::shared_ptr<Job>> jobs) {
  const Lock lock{mutex_};
  std::ranges::move(jobs, std::back_inserter(queue_));
  call_thread();
}

void JobPool::release_place(Job& job) {
  const Lock lock{mutex_};
  if (std::exchange(job.counted_, false)) --running_;
  call_thread();
}

std::shared_ptr<Job> JobPool::take() {
  const Lock lock{mutex_};
  if (queue_.empty()) return nullptr;
  std::shared_ptr<Job> job = std::move(queue_.front());
  queue_.pop_front();
  return job;
}

std::size_t JobPool::queued() {
  const Lock lock{mutex_};
  return queue_.size();
}

// One at a time: quick jobs are done by a few threads, and slow ones still get a thread each.
void JobPool::call_thread() {
  if (calling_ || closed_ || queue_.empty() || running_ >= places_) return;
  calling_ = true;
  if (idle_ != 0) {
    called_.notify_one();
    return;
  }
  Thread& thread = threads_.emplace_back();
  try {
    thread.handle = std::thread{[pool = shared_from_this(), &thread] { pool->work(thread); }};
  } catch (const std::system_error&) {
    // The threads that there are will have to do.
    threads_.pop_back();
    calling_ = false;
  }
}

void JobPool::work(Thread& self) {
  Lock lock{mutex_};
  while (!closed_) {
    calling_ = false;
    while (!queue_.empty() && running_ < places_ && !closed_) {
      std::shared_ptr<Job> job = std::move(queue_.front());
      queue_.pop_front();
      job->counted_ = self.working = true;
      ++running_;
      call_thread();
      lock.unlock();
      job->run();
      lock.lock();
      if (std::exchange(job->counted_, false)) --running_;
      // Its destructor is a user's code too.
      lock.unlock();
      job.reset();
      lock.lock();
      self.working = false;
    }
    drained_.notify_all();
    ++idle_;
    called_.wait(lock, [&]() PERDURE_REQUIRES(mutex_) { return calling_ || closed_; });
    --idle_;
  }
}

void JobPool::close(SteadyTime deadline) {
  std::vector<std::thread> idle;
  {
    Lock lock{mutex_};
    const auto at_work = [](const Thread& thread) {
      return thread.working && thread.handle.get_id() != std::this_thread::get_id();
    };
    drained_.wait_until(lock, deadline, [&]() PERDURE_REQUIRES(mutex_) {
      return (queue_.empty() || places_ == 0) && std::ranges::none_of(threads_, at_work);
    });
    closed_ = true;
    called_.notify_all();
    for (Thread& thread : threads_) {
      if (!thread.handle.joinable()) continue;
      if (thread.working) {
        thread.handle.detach();
      } else {
        idle.push_back(std::move(thread.handle));
      }
    }
  }
  for (std::thread& thread : idle) thread.join();
}

}  // namespace perdure::detail
