#pragma once

#include <cuda_runtime.h>

#include <perdure/error.hpp>

#include <string>

namespace perdure::detail {

/// Throws unless `status` is success. `action` completes "CUDA cannot ...".
inline void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // The caller may recover, and the program's own CUDA code must not find this failure later.
  cudaGetLastError();
  throw Error{status == cudaErrorMemoryAllocation ? Errc::limit_exceeded : Errc::device_failure,
              std::string{"CUDA cannot "} + action + ": " + cudaGetErrorString(status)};
}

}  // namespace perdure::detail
