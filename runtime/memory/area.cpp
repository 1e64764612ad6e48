#include "runtime/memory/area.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace perdure::detail {

namespace {

/// The next address to try for each use, or 0 to start from a random one. They only move forward,
/// so a finished coroutine's addresses stay free for a resume of its snapshots, and the random
/// start keeps different processes' coroutines apart.
constinit std::array<std::atomic<Address>, 2> cursors{};

[[gnu::constructor]] void keep_forks_apart() {
  ::pthread_atfork(nullptr, nullptr, [] {
    for (auto& cursor : cursors) cursor.store(0, std::memory_order_relaxed);
  });
}

/// Returns 0, or the `errno` of the failure.
int map_exactly(Range range) {
  const int before = errno;
  void* const mapped = ::mmap(pointer_to(range.begin), range.size(), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (mapped == MAP_FAILED) return std::exchange(errno, before);
  if (address_of(mapped) == range.begin) return 0;
  // Older kernels and gVisor take the address as a hint, and map elsewhere if it is in use.
  ::munmap(mapped, range.size());
  return EEXIST;
}

}  // namespace

bool is_mapped(Address address) {
  unsigned char is_resident = 0;
  return ::mincore(pointer_to(align_down(address, page_bytes)), page_bytes, &is_resident) == 0;
}

std::optional<Mapping> Mapping::anywhere(Use use, std::uint64_t bytes, std::uint64_t alignment) {
  const Range area = coroutine_area();
  if (bytes > area.size() / 4 || alignment > area.size() / 4) return std::nullopt;
  bytes = align_up(bytes, page_bytes);
  const std::uint64_t stride = bytes + alignment - page_bytes;

  std::atomic<Address>& cursor = cursors.at(static_cast<std::size_t>(use));
  constexpr int max_attempts = 64;
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const Address from = cursor.fetch_add(stride, std::memory_order_relaxed);
    const Address begin = align_up(from + page_bytes, alignment) - page_bytes;
    const Range range{begin, begin + bytes};
    if (area.contains(range)) {
      const int failure = map_exactly(range);
      if (failure == 0) return Mapping{range};
      if (failure != EEXIST) break;
    }
    cursor.store(area.begin + align_down(random_word() % area.size(), page_bytes),
                 std::memory_order_relaxed);
  }
  return std::nullopt;
}

Mapping Mapping::at(Range range) {
  if (!coroutine_area().contains(range)) {
    fail(Errc::corrupt, "its memory at ", Hex{range.begin}, " is outside the coroutine area");
  }
  const int failure = map_exactly(range);
  if (failure == EEXIST) {
    fail(Errc::address_in_use, "its address range ", Hex{range.begin}, "-", Hex{range.end},
         " is in use; if this process still holds the coroutine, destroy that first");
  }
  if (failure != 0) {
    fail(Errc::limit_exceeded, "mapping ", range.size(),
         " bytes failed: ", std::generic_category().message(failure));
  }
  return Mapping{range};
}

Mapping::~Mapping() {
  if (range_.size() != 0) ::munmap(pointer_to(range_.begin), range_.size());
}

}  // namespace perdure::detail
