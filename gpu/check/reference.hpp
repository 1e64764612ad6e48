#pragma once

// What the kernel is compared with, for its results and for its speed.

#include <perdure/features.hpp>

#include <cstdint>
#include <span>

namespace perdure::detail {

/// The size of the benchmarks' input.
constexpr std::size_t benchmark_events = 32 << 20;
constexpr Grid benchmark_grid{.n_entities = 256, .n_windows = 4096, .window_size_ns = 1'000'003};

/// The kernel's definition as a plain loop that shares no code with it, for under 2^32 events.
Features reference_features(std::span<const CompactEvent> events, const Grid& grid);

/// Reads every byte of `events` on `threads` threads, and returns the sum of its 64-bit words.
std::uint64_t read_memory(std::span<const CompactEvent> events, unsigned threads);

}  // namespace perdure::detail
