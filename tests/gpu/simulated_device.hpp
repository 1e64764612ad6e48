#pragma once

#include <perdure/error.hpp>

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gpu/cuda/device.hpp"

namespace perdure::test {

/// Runs the device's code on the host, as awkwardly as a device may: memory starts dirty, a block's
/// threads run in any order, and a stream does its work either at once or only when waited for.
class SimulatedDevice final : public detail::Device {
 public:
  /// Bit n is set if the nth stream made is one that works at once.
  unsigned eager_streams = 0;
  std::size_t free_device_bytes = 1 << 30;
  /// A fault: every launch ignores its last event.
  bool loses_events = false;
  std::size_t n_downloads = 0;

  [[nodiscard]] std::string name() const override { return "simulated"; }

  std::unique_ptr<detail::DeviceStream> make_stream() override {
    const bool eager = (eager_streams & 1) != 0;
    eager_streams >>= 1;
    return std::make_unique<Stream>(*this, eager);
  }

 private:
  class Stream final : public detail::DeviceStream {
   public:
    Stream(SimulatedDevice& device, bool eager) : device_(device), eager_(eager) {}
    ~Stream() override { wait(); }

    void upload(void* to_device, const void* from_host, std::size_t bytes) override {
      enqueue([=] { std::memcpy(to_device, from_host, bytes); });
    }
    void download(void* to_host, const void* from_device, std::size_t bytes) override {
      ++device_.n_downloads;
      enqueue([=] { std::memcpy(to_host, from_device, bytes); });
    }
    void zero(void* on_device, std::size_t bytes) override {
      enqueue([=] { std::memset(on_device, 0, bytes); });
    }
    void launch(const detail::Launch& launch) override {
      enqueue([this, launch] { device_.run(launch); });
    }
    void wait() override {
      for (const auto& work : std::exchange(queue_, {})) work();
    }

   private:
    void enqueue(std::function<void()> work) {
      queue_.push_back(std::move(work));
      if (eager_) wait();
    }

    SimulatedDevice& device_;
    bool eager_;
    std::vector<std::function<void()>> queue_;
  };

  std::shared_ptr<void> allocate_bytes(detail::Place place, std::size_t bytes) override {
    if (place == detail::Place::device) {
      if (bytes > free_device_bytes) throw Error{Errc::limit_exceeded, "the device is full"};
      free_device_bytes -= bytes;
    }
    const auto memory = std::make_shared<std::vector<unsigned char>>(bytes, 0xA5);
    return {memory, memory->data()};
  }

  void run(detail::Launch launch) {
    if (loses_events) --launch.n_events;
    std::vector<std::uint32_t> threads(detail::block_threads);
    std::iota(threads.begin(), threads.end(), 0);
    std::shuffle(threads.begin(), threads.end(), random_);
    for (std::uint32_t block = 0; block < launch.n_blocks(); ++block) {
      detail::TileCache cache;
      std::memset(&cache, 0xA5, sizeof cache);
      for (const auto thread : threads) clear_cache(cache, thread);
      for (const auto thread : threads) gather_tile(cache, launch, block, thread);
      for (const auto thread : threads) flush_cache(cache, launch.table, thread);
    }
  }

  std::mt19937 random_{1};
};

}  // namespace perdure::test
