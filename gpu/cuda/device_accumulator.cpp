#include "gpu/cuda/device_accumulator.hpp"

#include <perdure/error.hpp>

#include <algorithm>

#include "gpu/common/host.hpp"
#include "gpu/common/sample.hpp"
#include "gpu/cpu/cpu_accumulator.hpp"

namespace perdure::detail {
namespace {

Totals checked_totals(const Grid& grid, unsigned max_threads) {
  check_grid(grid, sizeof(DeviceSums));
  return {grid, thread_limit(max_threads)};
}

}  // namespace

DeviceAccumulator::DeviceAccumulator(Device& device, const Grid& grid, const DeviceTuning& tuning)
    : device_(device),
      tuning_(tuning),
      totals_(checked_totals(grid, tuning.max_threads)),
      table_(device.allocate<DeviceSums>(Place::device, totals_.map().n_slots())) {
  for (auto& each : stages_) each.stream = device.make_stream();
  clear_table();
}

void DeviceAccumulator::add(std::span<const CompactEvent> events) {
  while (!events.empty()) {
    const auto count = std::min(events.size(), tuning_.stage_events - n_staged_);
    stage(events.first(count));
    events = events.subspan(count);
    if (n_staged_ == tuning_.stage_events) submit_stage();
  }
}

/// Appends to the current stage's pinned buffer, which has room.
void DeviceAccumulator::stage(std::span<const CompactEvent> events) {
  auto& [pinned, on_device, stream] = current();
  if (!pinned) {
    on_device = device_.allocate<CompactEvent>(Place::device, tuning_.stage_events);
    pinned = device_.allocate<CompactEvent>(Place::pinned_host, tuning_.stage_events);
  }
  // The device may still be copying what this buffer held before.
  if (n_staged_ == 0) stream->wait();

  // One thread copies more slowly than the bus does.
  constexpr std::size_t chunk_events = 256 << 10;
  const unsigned threads =
      std::clamp<std::size_t>(events.size() / chunk_events, 1, thread_limit(tuning_.max_threads));
  auto* const free_part = pinned.get() + n_staged_;
  for_each_chunk(events.size(), chunk_events, threads, [&](unsigned, auto begin, auto end) {
    std::copy(events.data() + begin, events.data() + end, free_part + begin);
  });
  n_staged_ += events.size();
  threads_used_ = std::max(threads_used_, threads);
}

void DeviceAccumulator::submit_stage() {
  auto& [pinned, on_device, stream] = current();
  stream->upload(on_device.get(), pinned.get(), n_staged_ * sizeof(CompactEvent));
  add_resident(on_device.get(), n_staged_);
  n_staged_ = 0;
  current_ = (current_ + 1) % stages_.size();
}

void DeviceAccumulator::add_resident(const CompactEvent* events, std::size_t n_events) {
  n_events_ += n_events;
  while (n_events > 0) {
    if (n_in_table_ == tuning_.table_capacity) {
      collect_table();
      clear_table();
    }
    const auto count = std::min(n_events, tuning_.table_capacity - n_in_table_);
    current().stream->launch({totals_.map(), events, count, table_.get()});
    n_in_table_ += count;
    events += count;
    n_events -= count;
  }
}

void DeviceAccumulator::clear_table() {
  current().stream->zero(table_.get(), totals_.map().n_slots() * sizeof(DeviceSums));
  // The other stream must not start on a table that is half cleared.
  current().stream->wait();
  n_in_table_ = 0;
}

void DeviceAccumulator::collect_table() {
  totals_.make_cells(thread_limit(tuning_.max_threads));  // While the device still works.
  for (auto& each : stages_) each.stream->wait();
  const auto n_slots = totals_.map().n_slots();
  const auto table = zeroed_array<DeviceSums>(n_slots);
  current().stream->download(table.get(), table_.get(), n_slots * sizeof(DeviceSums));
  current().stream->wait();
  totals_.add_table([&](std::uint32_t slot) { return table.get()[slot].unpack(); });
}

Features DeviceAccumulator::finish() {
  if (n_staged_ > 0) submit_stage();
  collect_table();
  stages_ = {};
  table_.reset();
  return totals_.finish(n_events_);
}

KernelInfo DeviceAccumulator::info() const {
  return {.backend = Backend::cuda,
          .processor = device_.name(),
          .threads = threads_used_,
          .why_not_cuda = {}};
}

std::shared_ptr<const CompactEvent> make_resident(Device& device,
                                                  std::span<const CompactEvent> events) {
  if (events.empty()) return nullptr;
  auto resident = device.allocate<CompactEvent>(Place::device, events.size());
  const auto stream = device.make_stream();
  stream->upload(resident.get(), events.data(), events.size_bytes());
  stream->wait();
  return resident;
}

void check_against_cpu(Device& device) {
  // More slots than cache lines, stages that end within a tile, and several turns of each.
  const Grid grid{.n_entities = 61, .n_windows = 97, .window_size_ns = 1'000'000'007};
  constexpr std::size_t events_per_shape = 3 * tile_events;
  DeviceAccumulator on_device{device, grid, {.stage_events = 2 * tile_events + 37}};
  CpuAccumulator on_cpu{grid, {}};
  for (const auto shape : sample_shapes) {
    const auto events = sample_events(grid, shape, events_per_shape);
    on_device.add(events);
    on_cpu.add(events);
  }
  if (on_device.finish() != on_cpu.finish()) {
    throw Error{Errc::device_failure,
                "the CUDA device " + device.name() + " failed its self-check against the CPU"};
  }
}

}  // namespace perdure::detail
