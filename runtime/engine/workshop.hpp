#pragma once

#include <perdure/detail/definition.hpp>
#include <perdure/runtime_options.hpp>
#include <perdure/testing.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/engine/crash_desk.hpp"
#include "runtime/engine/job_pool.hpp"
#include "runtime/engine/mailbox.hpp"
#include "runtime/engine/residency.hpp"
#include "runtime/engine/services.hpp"
#include "runtime/engine/watchers.hpp"
#include "runtime/store/connection.hpp"

namespace perdure::detail {

/// How a test runtime differs from a real one.
struct Rehearsal {
  std::map<std::string, Mock, std::less<>> mocks;
  /// Writes after every request, so that a crash can fall between any two entries.
  bool entry_by_entry = false;
  bool ignores_snapshots = false;
  /// Says which step changed its task's memory, if one has.
  std::string fault;
};

/// What the parts of one runtime share.
struct Workshop {
  Workshop(RuntimeOptions given, std::shared_ptr<const Surroundings> around, unsigned schedulers,
           unsigned step_threads);

  /// Counts an event, and gives it to the hook.
  void emit(RuntimeEvent::Kind kind, std::string_view task_id, std::string_view task_name,
            std::string_view detail = {}) noexcept;
  [[nodiscard]] RuntimeCounters counters() const;

  /// A task always goes to the same scheduler, which so sees its leases in order.
  [[nodiscard]] std::size_t scheduler_of(TaskKey task) const {
    return static_cast<std::size_t>(task) % mailboxes.size();
  }

  const RuntimeOptions options;
  const std::shared_ptr<const Surroundings> surroundings;
  /// Fixed once the runtime has started.
  std::map<std::string, Definition, std::less<>> definitions;
  /// For all but commits and claims.
  std::shared_ptr<Connection> reader;
  /// Null in a real runtime.
  Rehearsal* rehearsal = nullptr;

  // Steps share these, and may outlive the runtime.
  const std::shared_ptr<Services> services = std::make_shared<Services>();
  const std::shared_ptr<CrashDesk> crash_desk = std::make_shared<CrashDesk>();
  const std::shared_ptr<JobPool> steps;
  std::vector<std::shared_ptr<Mailbox>> mailboxes;

  Residency residency;
  Watchers watchers;

  std::atomic<std::uint64_t> tasks_started = 0;
  std::atomic<std::uint64_t> step_attempts = 0;
  std::atomic<std::uint64_t> commits = 0;
  std::atomic<std::int64_t> ready_tasks = 0;

 private:
  static constexpr std::size_t kind_count =
      static_cast<std::size_t>(RuntimeEvent::Kind::input_unreadable) + 1;
  std::array<std::atomic<std::uint64_t>, kind_count> emitted_{};
};

}  // namespace perdure::detail
