#pragma once

#include <perdure/runtime_options.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <string_view>

namespace perdure::detail {

/// A runtime's counters, and its hook for events. Any thread may call it.
class Telemetry {
 public:
  explicit Telemetry(const RuntimeOptions& options) : hook_(options.on_event) {}

  /// Counts an event, and gives it to the hook.
  void emit(RuntimeEvent::Kind kind, std::string_view task_id, std::string_view task_name,
            std::string_view detail = {}) noexcept;
  [[nodiscard]] bool has_hook() const { return hook_ != nullptr; }
  /// All but those of memory and of queued steps.
  [[nodiscard]] RuntimeCounters counters() const;

  std::atomic<std::uint64_t> tasks_started = 0;
  std::atomic<std::uint64_t> step_attempts = 0;
  std::atomic<std::uint64_t> commits = 0;
  std::atomic<std::uint64_t> ready_tasks = 0;

 private:
  static constexpr std::size_t kind_count =
      static_cast<std::size_t>(RuntimeEvent::Kind::unsafe_state) + 1;

  const std::function<void(const RuntimeEvent&)>& hook_;
  std::array<std::atomic<std::uint64_t>, kind_count> emitted_{};
};

}  // namespace perdure::detail
