#include "gpu/check/trials.hpp"

#include <perdure/feature_kernel.hpp>

#include <chrono>
#include <numeric>
#include <stdexcept>

#include "gpu/check/device_read.hpp"
#include "gpu/check/reference.hpp"
#include "gpu/common/host.hpp"
#include "gpu/common/totals.hpp"
#include "gpu/cuda/device_accumulator.hpp"

namespace perdure::detail {
namespace {

constexpr bool built_with_cuda = PERDURE_WITH_CUDA;
constexpr unsigned cpu_threads = 2;

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// A device's first run of anything also loads its code and raises its clock.
double warm_seconds_of(const std::function<void()>& work) {
  work();
  return seconds_of(work);
}

void require_right(bool holds) {
  if (!holds) throw std::runtime_error{"a trial of the feature kernel gave a wrong result"};
}

void add_at_random(std::uint32_t* counters, std::uint64_t first, std::uint64_t end) {
  const auto place = [](std::uint64_t index) {
    const auto mixed = index * 0x9E37'79B9'7F4A'7C15;
    return (mixed >> 44 ^ mixed >> 20) % benchmark_grid.n_cells();
  };
  for (auto index = first; index < end; ++index) {
    __builtin_prefetch(&counters[place(index + 32)]);
    ++counters[place(index)];
  }
}

}  // namespace

Trials::Trials(Shape shape)
    : shape_(shape),
      events_(sample_events(benchmark_grid, shape, benchmark_events)),
      expected_(reference_features(events_, benchmark_grid)) {}

Trial Trials::on_cpu() const {
  const auto job = [this] {
    return compute_features(events_, benchmark_grid, {Backend::cpu, cpu_threads});
  };
  const double target = shape_ == Shape::sorted ? 0.5 : shape_ == Shape::shuffled ? 0.4 : 0;
  return {named("CPU kernel"), "Reading the same memory", target, [this, job] {
            return Trial::Seconds{job_seconds(job), reading_seconds()};
          }};
}

Trial Trials::bare_updates() const {
  const auto round = [this] {
    constexpr auto n_cells = benchmark_grid.n_cells();
    std::vector<std::uint32_t> counters(cpu_threads * n_cells);
    const double seconds = seconds_of([&] {
      for_each_chunk(events_.size(), 128 << 10, cpu_threads,
                     [&](unsigned thread, std::size_t begin, std::size_t end) {
                       add_at_random(&counters[thread * n_cells], begin, end);
                     });
    });
    require_right(std::reduce(counters.begin(), counters.end()) == events_.size());
    return Trial::Seconds{seconds, reading_seconds()};
  };
  return {"As many bare random additions to 4-byte cells", "Reading the events", 0, round};
}

std::vector<Trial> Trials::on_device(Device* device) const {
  const auto launch = [this, device] {
    const auto resident = make_resident(*device, events_);
    return Trial::Seconds{launch_seconds(*device, resident.get()),
                          device_reading_seconds(resident.get())};
  };
  const auto to_cells = [this, device] {
    const ResidentEvents kept{events_};
    return Trial::Seconds{job_seconds([&] { return kept.features(benchmark_grid); }),
                          device_reading_seconds(make_resident(*device, events_).get())};
  };
  const auto from_host = [this, device] {
    const auto job = [this] { return compute_features(events_, benchmark_grid, {Backend::cuda}); };
    return Trial::Seconds{job_seconds(job), pinned_copy_seconds(*device)};
  };
  const double resident_target = shape_ == Shape::sorted     ? 0.8
                                 : shape_ == Shape::shuffled ? 0.3
                                                             : 0;
  const std::string reading = "Reading the same device memory";
  return {{named("CUDA kernel, events resident"), reading, resident_target, launch},
          {named("CUDA kernel, events resident, to cells on the host"), reading, 0, to_cells},
          {named("CUDA kernel, events on the host"), "A pinned copy to the device",
           shape_ == Shape::hot_cell ? 0 : 0.9, from_host}};
}

std::string Trials::named(const std::string& work) const {
  return work + ", " +
         (shape_ == Shape::hot_cell ? "one hot cell" : std::string{to_string(shape_)});
}

double Trials::reading_seconds() const {
  return seconds_of([this] { read_memory(events_, cpu_threads); });
}

/// From the events to the finished cells, allocation included.
double Trials::job_seconds(const std::function<Features()>& job) const {
  Features features;
  const double seconds = seconds_of([&] { features = job(); });
  require_right(features == expected_);
  return seconds;
}

/// Clearing the device's table and counting into it.
double Trials::launch_seconds(Device& device, const CompactEvent* resident) const {
  Totals totals{benchmark_grid, thread_limit(0)};
  std::vector<DeviceSums> sums(totals.map().n_slots());
  const auto bytes = sums.size() * sizeof(DeviceSums);
  const auto table = device.allocate<DeviceSums>(Place::device, sums.size());
  const auto stream = device.make_stream();
  const double seconds = warm_seconds_of([&] {
    stream->zero(table.get(), bytes);
    stream->launch({totals.map(), resident, events_.size(), table.get()});
    stream->wait();
  });

  stream->download(sums.data(), table.get(), bytes);
  stream->wait();
  totals.add_table([&](std::uint32_t slot) { return sums[slot].unpack(); });
  require_right(totals.finish(events_.size()) == expected_);
  return seconds;
}

double Trials::device_reading_seconds([[maybe_unused]] const CompactEvent* resident) const {
  return warm_seconds_of([&] {
    if constexpr (built_with_cuda) read_device_memory(resident, events_.size());
  });
}

double Trials::pinned_copy_seconds(Device& device) const {
  const auto from = device.allocate<CompactEvent>(Place::pinned_host, events_.size());
  const auto to = device.allocate<CompactEvent>(Place::device, events_.size());
  const auto stream = device.make_stream();
  return warm_seconds_of([&] {
    stream->upload(to.get(), from.get(), events_.size() * sizeof(CompactEvent));
    stream->wait();
  });
}

}  // namespace perdure::detail
