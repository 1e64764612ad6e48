#pragma once

// The host's threads and memory.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace perdure::detail {

/// `max_threads`, or if that is 0, the number of CPUs that this process may run on.
unsigned thread_limit(unsigned max_threads);

/// Receives a thread's number, which is below the number of threads, and a range of indices.
using ChunkWork = std::function<void(unsigned thread, std::size_t begin, std::size_t end)>;

/// Covers the indices below `count` in chunks, on up to `threads` threads, the caller's included.
/// Returns, or throws what `work` threw, once they have all ended.
void for_each_chunk(std::size_t count, std::size_t chunk_size, unsigned threads,
                    const ChunkWork& work);

/// Zeroed memory straight from the system, in huge pages where it has them. It starts on a page,
/// and costs nothing until it is touched. Throws `std::bad_alloc`.
std::shared_ptr<void> map_zeroed(std::size_t bytes);

/// `map_zeroed`, for a type whose zero bytes are a value.
template <class T>
std::shared_ptr<T[]> zeroed_array(std::size_t count) {
  return std::static_pointer_cast<T[]>(map_zeroed(count * sizeof(T)));
}

/// Asks the system to map fresh memory now, which costs less than a fault for each page.
void prefault(std::span<std::byte> memory, unsigned threads);

}  // namespace perdure::detail
