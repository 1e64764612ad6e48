#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <span>

#include "snapshot/arch/memory.hpp"

namespace perdure::detail {

/// Makes mapped pages writable in one call, rather than by a fault for each. Their content stays as
/// it is. If it fails, as before Linux 5.14, the faults do the work.
inline void prefault(std::span<std::byte> bytes) noexcept {
  const std::size_t offset = address_of(bytes.data()) % page_bytes;
  const int error_number = errno;
  ::madvise(bytes.data() - offset, offset + bytes.size(), MADV_POPULATE_WRITE);
  errno = error_number;
}

}  // namespace perdure::detail
