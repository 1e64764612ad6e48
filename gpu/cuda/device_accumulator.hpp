#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "gpu/common/accumulator.hpp"
#include "gpu/common/totals.hpp"
#include "gpu/cuda/device.hpp"

namespace perdure::detail {

struct DeviceTuning {
  /// As in `KernelOptions`. The threads copy events into pinned memory.
  unsigned max_threads = 0;
  /// The size of each of the two pinned buffers, and of their twins on the device.
  std::size_t stage_events = 2 << 20;
  /// How many events the device's table takes before it is emptied into the totals.
  std::uint64_t table_capacity = DeviceSums::capacity;
};

/// Feeds a table on the device. While the device copies and counts one stage's events, the host
/// fills the other, so the input may be of any size.
class DeviceAccumulator final : public Accumulator {
 public:
  DeviceAccumulator(Device& device, const Grid& grid, const DeviceTuning& tuning);

  void add(std::span<const CompactEvent> events) override;
  /// Counts events that are on the device already, and stay there until `finish` returns.
  void add_resident(const CompactEvent* events, std::size_t n_events);
  Features finish() override;
  [[nodiscard]] KernelInfo info() const override;

 private:
  struct Stage {
    /// Both are allocated on first use.
    std::shared_ptr<CompactEvent> pinned;
    std::shared_ptr<CompactEvent> on_device;
    /// Last, so that its work ends before the buffers are freed.
    std::unique_ptr<DeviceStream> stream;
  };

  void stage(std::span<const CompactEvent> events);
  void submit_stage();
  void clear_table();
  void collect_table();
  Stage& current() { return stages_[current_]; }

  Device& device_;
  DeviceTuning tuning_;
  Totals totals_;
  std::shared_ptr<DeviceSums> table_;
  /// After the table, so that their work ends before it is freed.
  std::array<Stage, 2> stages_;
  std::size_t current_ = 0;
  std::size_t n_staged_ = 0;
  std::uint64_t n_in_table_ = 0;
  std::uint64_t n_events_ = 0;
  unsigned threads_used_ = 1;
};

/// Copies `events` to new memory on the device.
std::shared_ptr<const CompactEvent> make_resident(Device& device,
                                                  std::span<const CompactEvent> events);

/// Throws `Errc::device_failure` unless `device` and the CPU agree on a small sample.
void check_against_cpu(Device& device);

}  // namespace perdure::detail
