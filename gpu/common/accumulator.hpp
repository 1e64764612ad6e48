#pragma once

#include <perdure/feature_kernel.hpp>

#include <span>

namespace perdure::detail {

/// One backend's side of a `FeatureKernel`.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  virtual void add(std::span<const CompactEvent> events) = 0;
  /// Called at most once.
  virtual Features finish() = 0;
  [[nodiscard]] virtual KernelInfo info() const = 0;
};

}  // namespace perdure::detail
