#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>

namespace perdure::detail {

/// Makes mapped pages writable in one call, rather than by a fault for each. Their content stays as
/// it is. If it fails, as before Linux 5.14, the faults do the work.
inline void prefault(std::span<std::byte> bytes) noexcept {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(bytes.data()) % ::getpagesize();
  const int error_number = errno;
  ::madvise(bytes.data() - offset, offset + bytes.size(), MADV_POPULATE_WRITE);
  errno = error_number;
}

}  // namespace perdure::detail
