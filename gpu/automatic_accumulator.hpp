#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "gpu/common/accumulator.hpp"

namespace perdure::detail {

struct CudaOffer {
  /// Whether this process has paid for starting the device already.
  bool has_started = false;
  /// Throws `Error` if there is no usable device.
  std::function<std::unique_ptr<Accumulator>()> open;
};

/// `Backend::automatic`. It chooses at the first events, because their order decides the CPU's
/// speed, and does not touch CUDA unless that is expected to finish first.
class AutomaticAccumulator final : public Accumulator {
 public:
  AutomaticAccumulator(const Grid& grid, const KernelOptions& options, CudaOffer cuda);

  void add(std::span<const CompactEvent> events) override;
  Features finish() override { return chosen_->finish(); }
  [[nodiscard]] KernelInfo info() const override;

 private:
  void choose(std::span<const CompactEvent> first_batch);

  Grid grid_;
  KernelOptions options_;
  CudaOffer cuda_;
  /// The CPU's at first, which costs nothing until it has events.
  std::unique_ptr<Accumulator> chosen_;
  bool has_chosen_ = false;
  std::string why_not_cuda_ = "CUDA would not repay its start-up and copies";
};

}  // namespace perdure::detail
