#include <perdure/observed_resource.hpp>

#include <cstdint>

#include "snapshot/model/address.hpp"

namespace perdure {
using detail::address_of;

void* ObservedResource::do_allocate(std::size_t bytes, std::size_t alignment) {
  AllocationSpan span{source_,
                      {.operation = AllocationOperation::alloc,
                       .len = bytes,
                       .alignment = alignment,
                       .return_address = address_of(__builtin_return_address(0))}};
  void* block = upstream_->allocate(bytes, alignment);
  span.finish(address_of(block));
  return block;
}

void ObservedResource::do_deallocate(void* block, std::size_t bytes, std::size_t alignment) {
  const std::uintptr_t address = address_of(block);
  AllocationSpan span{source_,
                      {.operation = AllocationOperation::free,
                       .old_address = address,
                       .old_len = bytes,
                       .alignment = alignment,
                       .return_address = address_of(__builtin_return_address(0))}};
  upstream_->deallocate(block, bytes, alignment);
  span.finish(address);
}

bool ObservedResource::do_is_equal(const memory_resource& other) const noexcept {
  return this == &other;
}

}  // namespace perdure
