#pragma once

// The host's threads and memory.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace perdure::detail {

/// `max_threads`, or if that is 0, the number of CPUs that this process may run on.
unsigned thread_limit(unsigned max_threads);

/// Receives a thread's number, which is below the number of threads, and a range of indices.
using ChunkWork = std::function<void(unsigned thread, std::size_t begin, std::size_t end)>;

/// Covers the indices below `count` in chunks, on up to `threads` threads, the caller's included.
/// Returns, or throws what `work` threw, once they have all ended.
void for_each_chunk(std::size_t count, std::size_t chunk_size, unsigned threads,
                    const ChunkWork& work);

/// How much more memory this process can fill without swapping or being killed.
std::uint64_t available_memory_bytes();

/// Asks the system to map fresh memory now, which costs less than a fault for each page.
void prefault(std::span<std::byte> memory, unsigned threads);

/// An empty vector with mapped room for `capacity` elements.
template <class T>
std::vector<T> prefaulted_vector(std::size_t capacity, unsigned threads) {
  std::vector<T> elements;
  elements.reserve(capacity);
  prefault({reinterpret_cast<std::byte*>(elements.data()), capacity * sizeof(T)}, threads);
  return elements;
}

}  // namespace perdure::detail
