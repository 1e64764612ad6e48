#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace perdure::detail {

/// One line on standard error that says how far a long run has come. It appears after half a
/// second, only on a terminal, and is erased by `clear`, by reaching the total, and by destruction.
class ProgressLine {
 public:
  /// `activity` is such as "Reading".
  explicit ProgressLine(std::string activity);
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  /// Reads the clock, so call it for each batch of work and not for each event.
  void update(std::uint64_t done, std::uint64_t total);
  void clear();

  /// Calls `update`, as a `replay::ProgressCallback`.
  [[nodiscard]] std::function<void(std::uint64_t, std::uint64_t)> callback() {
    return [this](std::uint64_t done, std::uint64_t total) { update(done, total); };
  }

 private:
  std::string activity_;
  bool on_terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace perdure::detail
