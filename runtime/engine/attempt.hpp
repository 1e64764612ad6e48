#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/engine/crash_reporter.hpp"
#include "runtime/engine/job_pool.hpp"
#include "runtime/engine/mailbox.hpp"
#include "runtime/engine/services.hpp"
#include "runtime/task/execution.hpp"

namespace perdure::detail {

/// Where attempts run, and what they reach there. They share it, since they may outlive the
/// runtime.
struct StepExecutor {
  const std::shared_ptr<JobPool> pool;
  const Mailboxes mailboxes;
  const std::shared_ptr<Services> services = std::make_shared<Services>();
  const std::shared_ptr<CrashReporter> crashes = std::make_shared<CrashReporter>();
};

/// One run of a step's function, on a thread of the pool. It ends when the function has returned
/// and its completion has been used, and then reports to its task's scheduler.
class Attempt final : public Job, public std::enable_shared_from_this<Attempt> {
 public:
  struct Result {
    std::string payload{};
    std::optional<Failure> failure{};
    bool retryable = true;
  };

  /// Copies what it needs of `step`, which may throw.
  Attempt(const StepExecutor& executor, Lease lease, const std::shared_ptr<Execution>& execution,
          Sequence sequence, Open& step);

  void run() noexcept override { run_with(&StepCall::run); }
  /// Has `invoke` call the step's function.
  void run_with(const std::function<void(StepCall&, const CompletionBase&)>& invoke) noexcept;
  /// Only the first call counts.
  void complete(Result result);
  /// Returns true if it had not started, and now never will.
  bool withdraw() { return !taken_.exchange(true); }

  /// Whether its function refers to the task's memory and has not returned, or has left its
  /// completion, still unused, with a callback that does.
  [[nodiscard]] bool holds_task() const { return holds_task_; }
  /// That task, or null. Only for `invoke`.
  [[nodiscard]] const Execution* borrowed() const { return borrowed_.get(); }
  [[nodiscard]] bool has_timeout() const { return has_timeout_; }

  [[nodiscard]] std::string key() const;
  [[nodiscard]] Services& services() const { return *services_; }
  /// Once it has ended, and null until then.
  [[nodiscard]] Result* result() { return ended_ ? &result_ : nullptr; }

  const Sequence sequence;
  const std::uint32_t number;
  const std::string name;
  /// Set before it reports that it has started, or ended.
  std::uint64_t start_cycles = 0;
  std::atomic<bool> cancelled = false;

 private:
  void arrive();
  /// Returns whether it held the task.
  bool release_task();
  void report();

  const Lease lease_;
  const std::string task_id_;
  const Owner owner_;
  const bool has_timeout_;
  const std::shared_ptr<Mailbox> mailbox_;
  const std::shared_ptr<Services> services_;
  const std::shared_ptr<CrashReporter> crashes_;
  /// Keeps the task's memory mapped, if the step refers to it.
  std::shared_ptr<Execution> borrowed_;
  std::unique_ptr<StepCall> call_;

  std::atomic<bool> holds_task_ = borrowed_ != nullptr;
  std::atomic<bool> taken_ = false;
  std::atomic<bool> completed_ = false;
  std::atomic<int> arrivals_left_ = 2;
  std::atomic<bool> ended_ = false;
  Result result_;
};

}  // namespace perdure::detail
