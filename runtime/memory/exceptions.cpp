// The C++ ABI's allocation of exception objects. libstdc++ takes them from malloc, where a snapshot
// taken inside a `catch` would lose them, so these put them in the running coroutine's heap.

#include <cxxabi.h>

#include <cstring>
#include <exception>

#include "runtime/memory/allocate.hpp"

namespace {

using perdure::detail::Address;

// The sizes on x86-64 of libstdc++'s __cxa_refcounted_exception, which precedes the thrown object,
// and of its __cxa_dependent_exception. The ABI fixes both.
constexpr std::size_t primary_header_bytes = 128;
constexpr std::size_t dependent_header_bytes = 112;

std::byte* allocate_with_header(std::size_t header_bytes, std::size_t object_bytes, Address site) {
  void* block = perdure::detail::allocate(header_bytes + object_bytes, alignof(std::max_align_t),
                                          site, perdure::detail::Heap::Limit::waived);
  if (block == nullptr) std::terminate();
  return static_cast<std::byte*>(std::memset(block, 0, header_bytes));
}

}  // namespace

namespace __cxxabiv1 {

extern "C" void* __cxa_allocate_exception(std::size_t object_bytes) noexcept {
  return allocate_with_header(primary_header_bytes, object_bytes, PERDURE_CALL_SITE) +
         primary_header_bytes;
}

extern "C" void __cxa_free_exception(void* object) noexcept {
  perdure::detail::release(static_cast<std::byte*>(object) - primary_header_bytes,
                           PERDURE_CALL_SITE);
}

extern "C" __cxa_dependent_exception* __cxa_allocate_dependent_exception() noexcept {
  return reinterpret_cast<__cxa_dependent_exception*>(
      allocate_with_header(dependent_header_bytes, 0, PERDURE_CALL_SITE));
}

extern "C" void __cxa_free_dependent_exception(__cxa_dependent_exception* header) noexcept {
  perdure::detail::release(header, PERDURE_CALL_SITE);
}

}  // namespace __cxxabiv1
