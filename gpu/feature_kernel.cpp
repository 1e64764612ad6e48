#include <perdure/feature_kernel.hpp>

#include <atomic>
#include <new>

#include "gpu/automatic_accumulator.hpp"
#include "gpu/cpu/cpu_accumulator.hpp"
#include "gpu/cuda/device.hpp"
#include "gpu/cuda/device_accumulator.hpp"

namespace perdure {
namespace {

std::atomic<bool> device_has_started = false;

/// A failure is not remembered, so a later call tries again.
detail::Device& checked_device() {
  static const auto device = [] {
    auto opened = detail::open_cuda_device();
    detail::check_against_cpu(*opened);
    device_has_started = true;
    return opened;
  }();
  return *device;
}

std::unique_ptr<detail::Accumulator> on_cuda(const Grid& grid, const KernelOptions& options) {
  return std::make_unique<detail::DeviceAccumulator>(
      checked_device(), grid, detail::DeviceTuning{.max_threads = options.max_threads});
}

/// A limit that `check_grid` cannot see, such as `ulimit -v`, shows only as a failed allocation.
template <class Operation>
auto reporting_exhaustion(const Operation& operation) {
  try {
    return operation();
  } catch (const std::bad_alloc&) {
    throw Error{Errc::limit_exceeded,
                "the grid is too large for the memory that this process may use; use fewer "
                "entities, or fewer and longer windows"};
  }
}

}  // namespace

FeatureKernel::FeatureKernel(const Grid& grid, const KernelOptions& options) {
  reporting_exhaustion([&] {
    if (options.backend == Backend::cuda) {
      accumulator_ = on_cuda(grid, options);
    } else if (options.backend == Backend::automatic) {
      accumulator_ = std::make_unique<detail::AutomaticAccumulator>(
          grid, options,
          detail::CudaOffer{device_has_started, [=] { return on_cuda(grid, options); }});
    } else {
      accumulator_ = std::make_unique<detail::CpuAccumulator>(
          grid, detail::CpuTuning{.max_threads = options.max_threads});
    }
  });
}

FeatureKernel::FeatureKernel(FeatureKernel&&) noexcept = default;
FeatureKernel& FeatureKernel::operator=(FeatureKernel&&) noexcept = default;
FeatureKernel::~FeatureKernel() = default;

detail::Accumulator& FeatureKernel::unfinished() {
  if (finished_) throw Error{Errc::invalid_state, "the feature kernel has finished already"};
  return *accumulator_;
}

void FeatureKernel::add(std::span<const CompactEvent> events) {
  reporting_exhaustion([&] { unfinished().add(events); });
}

Features FeatureKernel::finish() {
  auto features = reporting_exhaustion([&] { return unfinished().finish(); });
  finished_ = true;
  return features;
}

KernelInfo FeatureKernel::info() const { return accumulator_->info(); }

Features compute_features(std::span<const CompactEvent> events, const Grid& grid,
                          KernelOptions options) {
  options.expected_events = events.size();
  FeatureKernel kernel{grid, options};
  kernel.add(events);
  return kernel.finish();
}

ResidentEvents::ResidentEvents(std::span<const CompactEvent> events)
    : on_device_(detail::make_resident(checked_device(), events)), size_(events.size()) {}

Features ResidentEvents::features(const Grid& grid) const {
  return reporting_exhaustion([&] {
    detail::DeviceAccumulator accumulator{checked_device(), grid, {}};
    accumulator.add_resident(on_device_.get(), size_);
    return accumulator.finish();
  });
}

}  // namespace perdure
