#pragma once

// The kernel's timings, for `check-gpu` and for the project's benchmarks.

#include <perdure/features.hpp>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "gpu/common/sample.hpp"
#include "gpu/cuda/device.hpp"

namespace perdure::detail {

inline constexpr std::array trial_shapes{Shape::sorted, Shape::shuffled, Shape::hot_cell};

/// One way to run the kernel, beside the most that the machine can do with the same bytes.
struct Trial {
  struct Seconds {
    double ours;
    double reference;
  };

  std::string work;
  std::string reference;
  /// The share of the reference's rate to reach, or 0.
  double target = 0;
  /// Runs each side once, and throws unless the result is right.
  std::function<Seconds()> round;
};

/// The trials of one input, which must not outlive this.
class Trials {
 public:
  explicit Trials(Shape shape);

  [[nodiscard]] Trial on_cpu() const;
  /// With no device, they can be listed but not run.
  [[nodiscard]] std::vector<Trial> on_device(Device* device) const;

  /// Less than any kernel must do that counts shuffled events straight into a table for each
  /// thread: no input, and one prefetched addition to a 4-byte counter for each event.
  [[nodiscard]] Trial bare_updates() const;

 private:
  [[nodiscard]] std::string named(const std::string& work) const;
  [[nodiscard]] double reading_seconds() const;
  [[nodiscard]] double job_seconds(const std::function<Features()>& job) const;
  [[nodiscard]] double launch_seconds(Device& device, const CompactEvent* resident) const;
  [[nodiscard]] double device_reading_seconds(const CompactEvent* resident) const;
  [[nodiscard]] double pinned_copy_seconds(Device& device) const;

  Shape shape_;
  std::vector<CompactEvent> events_;
  Features expected_;
};

}  // namespace perdure::detail
