#include "gpu/check/device_read.hpp"

#include "gpu/cuda/status.cuh"
#include "gpu/cuda/tile.hpp"

namespace perdure::detail {
namespace {

__device__ std::uint64_t read_result;

/// Reads a tile for each block, as the feature kernel does.
__global__ void read_tiles(const CompactEvent* events, std::size_t n_events) {
  const auto first = std::size_t{blockIdx.x} * tile_events + threadIdx.x;
  std::uint64_t sum = 0;
  for (std::uint32_t offset = 0; offset < tile_events; offset += block_threads) {
    if (first + offset < n_events) {
      const auto event = load_once(events[first + offset]);
      sum += event.ts_ns + event.entity_and_error + event.latency_us;
    }
  }
  // Almost never true, but the compiler must keep the loads to find out.
  if (sum == ~std::uint64_t{0}) read_result = sum;
}

}  // namespace

void read_device_memory(const CompactEvent* events, std::size_t n_events) {
  read_tiles<<<static_cast<unsigned>(n_events / tile_events + 1), block_threads>>>(events,
                                                                                   n_events);
  check_cuda(cudaGetLastError(), "launch the reading kernel");
  check_cuda(cudaDeviceSynchronize(), "read its memory");
}

}  // namespace perdure::detail
