# perdure::gpu. This folder also builds alone, with `cmake -S gpu`, and then needs no library.

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(perdure_gpu LANGUAGES CXX)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  include(GNUInstallDirs)
  include(../cmake/Targets.cmake)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH PERDURE_SOURCE_DIR)
  set(PERDURE_BENCHMARKS ON)
endif()

option(PERDURE_CUDA "Build the CUDA backend if nvcc 12 or later is found" ON)
set(with_cuda FALSE)
if(PERDURE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(PERDURE_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Turing to Hopper, and PTX that the driver compiles for anything newer.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "CUDA architectures")
  endif()
  enable_language(CUDA)
  # Earlier versions do not compile C++20.
  find_package(CUDAToolkit 12 QUIET)
  set(with_cuda ${CUDAToolkit_FOUND})
endif()

# The runtime is linked by name below, so that it also reaches users who have not enabled CUDA.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  # Debian 12's CMake does not know how to ask nvcc for that standard.
  string(APPEND CMAKE_CUDA_FLAGS " -std=c++20")
endif()
find_package(Threads REQUIRED)

perdure_library(gpu
  automatic_accumulator.cpp
  common/host.cpp
  common/sample.cpp
  common/totals.cpp
  cpu/cpu_accumulator.cpp
  cpu/event_bins.cpp
  cpu/scratch_table.cpp
  cuda/device_accumulator.cpp
  feature_kernel.cpp)
target_include_directories(perdure_gpu PUBLIC
  $<BUILD_INTERFACE:${PERDURE_SOURCE_DIR}/schema/include>)
target_link_libraries(perdure_gpu PRIVATE Threads::Threads)

if(with_cuda)
  message(STATUS "perdure::gpu uses CUDA ${CUDAToolkit_VERSION}")
  target_sources(perdure_gpu PRIVATE cuda/cuda_device.cu)
  target_link_libraries(perdure_gpu PRIVATE CUDA::cudart_static)
  set_property(GLOBAL PROPERTY PERDURE_GPU_DEPENDENCIES
    "CUDAToolkit ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
else()
  message(STATUS "perdure::gpu has only its CPU backend")
  target_sources(perdure_gpu PRIVATE cuda/no_cuda.cpp)
endif()

add_library(perdure_gpu_reference STATIC EXCLUDE_FROM_ALL check/reference.cpp)
perdure_own_code(perdure_gpu_reference)
target_link_libraries(perdure_gpu_reference PUBLIC perdure::gpu)

if(PERDURE_BENCHMARKS)
  add_library(perdure_gpu_trials STATIC check/trials.cpp)
  perdure_own_code(perdure_gpu_trials)
  target_link_libraries(perdure_gpu_trials PUBLIC perdure_gpu_reference)
  target_compile_definitions(perdure_gpu_trials PRIVATE PERDURE_WITH_CUDA=$<BOOL:${with_cuda}>)
  if(with_cuda)
    target_sources(perdure_gpu_trials PRIVATE check/device_read.cu)
  endif()

  add_executable(check-gpu check/main.cpp)
  perdure_own_code(check-gpu)
  target_link_libraries(check-gpu PRIVATE perdure_gpu_trials)
endif()
