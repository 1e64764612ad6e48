// The C++ ABI's allocation of exception objects. libstdc++ takes them from malloc, where a snapshot
// taken inside a `catch` would lose them, so these put them in the running coroutine's heap.

#include <cxxabi.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "runtime/process/allocate.hpp"

namespace {

using perdure::detail::Address;
using perdure::detail::address_of;

// The 64-bit sizes of libstdc++'s __cxa_refcounted_exception, which precedes the thrown object,
// and of its __cxa_dependent_exception. The ABI fixes both.
constexpr std::size_t primary_header_bytes = 128;
constexpr std::size_t dependent_header_bytes = 112;

/// Room for `std::bad_alloc` and its like when there is no other memory. It is on the process heap,
/// and not a global, so that a snapshot of a coroutine that is handling one is refused.
class Reserve {
 public:
  std::byte* take(std::size_t bytes) {
    if (parts_ == nullptr || bytes > sizeof(Part)) return nullptr;
    for (std::size_t i = 0; i < part_count; ++i) {
      if (!is_taken_[i].exchange(true, std::memory_order_acquire)) return parts_[i].data();
    }
    return nullptr;
  }

  /// Returns false if `block` is not from here.
  bool give_back(const void* block) {
    const std::size_t index = (address_of(block) - address_of(parts_)) / sizeof(Part);
    if (index < part_count) is_taken_[index].store(false, std::memory_order_release);
    return index < part_count;
  }

 private:
  using Part = std::array<std::byte, 1024>;
  static constexpr std::size_t part_count = 64;

  Part* parts_ = static_cast<Part*>(std::malloc(part_count * sizeof(Part)));
  std::array<std::atomic<bool>, part_count> is_taken_{};
};

[[gnu::init_priority(101)]] Reserve reserve;

std::byte* allocate_with_header(std::size_t header_bytes, std::size_t object_bytes, Address site) {
  // With a static libstdc++, ASan does not see a throw from code that it has not instrumented, such
  // as perdure's, and the frames that are unwound would stay poisoned.
  if (__asan_handle_no_return != nullptr) __asan_handle_no_return();
  const std::size_t bytes = header_bytes + object_bytes;
  void* block = perdure::detail::allocate(bytes, alignof(std::max_align_t), site,
                                          perdure::detail::Heap::Limit::waived);
  if (block == nullptr) block = reserve.take(bytes);
  if (block == nullptr) std::terminate();
  return static_cast<std::byte*>(std::memset(block, 0, header_bytes));
}

void free_with_header(void* block, Address site) {
  if (!reserve.give_back(block)) perdure::detail::release(block, site);
}

}  // namespace

namespace __cxxabiv1 {

extern "C" void* __cxa_allocate_exception(std::size_t object_bytes) noexcept {
  return allocate_with_header(primary_header_bytes, object_bytes, PERDURE_CALL_SITE) +
         primary_header_bytes;
}

extern "C" void __cxa_free_exception(void* object) noexcept {
  free_with_header(static_cast<std::byte*>(object) - primary_header_bytes, PERDURE_CALL_SITE);
}

extern "C" __cxa_dependent_exception* __cxa_allocate_dependent_exception() noexcept {
  return reinterpret_cast<__cxa_dependent_exception*>(
      allocate_with_header(dependent_header_bytes, 0, PERDURE_CALL_SITE));
}

extern "C" void __cxa_free_dependent_exception(__cxa_dependent_exception* header) noexcept {
  free_with_header(header, PERDURE_CALL_SITE);
}

}  // namespace __cxxabiv1
