#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "runtime/engine/workshop.hpp"
#include "runtime/task/execution.hpp"

namespace perdure::detail {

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
  Attempt(const Workshop& workshop, Lease lease, const std::shared_ptr<Execution>& execution,
          Sequence sequence, Open& step);

  void run() noexcept override;
  /// Only the first call counts.
  void complete(Result result);
  /// Returns true if it had not started, and now never will.
  bool withdraw() { return !taken_.exchange(true); }

  /// Whether its function refers to the task's memory, and has not returned.
  [[nodiscard]] bool holds_task() const { return holds_task_; }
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
  void call(const CompletionBase& completion);
  void call_and_compare(const CompletionBase& completion);
  void arrive();
  void report();

  const Lease lease_;
  const std::string task_id_;
  const Owner owner_;
  const bool has_timeout_;
  const std::shared_ptr<Mailbox> mailbox_;
  const std::shared_ptr<Services> services_;
  const std::shared_ptr<CrashDesk> crash_desk_;
  Rehearsal* const rehearsal_;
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
