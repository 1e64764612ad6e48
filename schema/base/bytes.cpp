#include "schema/base/bytes.hpp"

#include <unistd.h>

#include <algorithm>

#include "schema/base/text.hpp"

namespace perdure::detail {

void ByteBuffer::grow(std::size_t count) {
  static const auto memory_bytes =
      static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  const std::size_t needed = size_ + count;
  const std::size_t capacity = std::max(needed, std::min(capacity_ * 2, memory_bytes));
  std::byte* old = data_.release();
  void* grown = needed <= memory_bytes ? std::realloc(old, capacity) : nullptr;
  data_.reset(grown != nullptr ? static_cast<std::byte*>(grown) : old);
  if (grown == nullptr) fail(Errc::limit_exceeded, needed, " bytes do not fit in memory");
  capacity_ = capacity;
}

void ByteBuffer::append(Bytes bytes) {
  std::copy(bytes.begin(), bytes.end(), room(bytes.size()).begin());
  extend(bytes.size());
}

}  // namespace perdure::detail
