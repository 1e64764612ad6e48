#pragma once

// The sanitizers' entry points, each null unless the program links that sanitizer. Testing them at
// run time lets one build of perdure serve instrumented programs and plain ones.

#include <cstddef>

#include "snapshot/model/address.hpp"

extern "C" {
[[gnu::weak]] int __sanitizer_get_ownership(const volatile void* address);

[[gnu::weak]] extern int __asan_option_detect_stack_use_after_return;
[[gnu::weak]] void __asan_handle_no_return();
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* begin, std::size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* begin, std::size_t size);
[[gnu::weak]] void* __asan_region_is_poisoned(void* begin, std::size_t size);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom,
                                                   std::size_t* old_size);

[[gnu::weak]] void __lsan_register_root_region(const void* begin, std::size_t size);
[[gnu::weak]] void __lsan_unregister_root_region(const void* begin, std::size_t size);

[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void __tsan_func_entry(void* return_address);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}

namespace perdure::detail {

/// Whether the program has a sanitizer with an allocator, and so with its own address space layout.
inline bool sanitized() { return __sanitizer_get_ownership != nullptr; }

inline bool has_asan() { return __asan_poison_memory_region != nullptr; }

/// Has ASan report any use of `range` by instrumented code.
inline void poison(Range range) {
  if (has_asan()) [[unlikely]] {
    __asan_poison_memory_region(pointer_to(range.begin), range.size());
  }
}

inline void unpoison(Range range) {
  if (has_asan()) [[unlikely]] {
    __asan_unpoison_memory_region(pointer_to(range.begin), range.size());
  }
}

/// `range` as far as its first poisoned byte.
inline Range unpoisoned_part(Range range) {
  void* poisoned =
      has_asan() ? __asan_region_is_poisoned(pointer_to(range.begin), range.size()) : nullptr;
  return {range.begin, poisoned != nullptr ? address_of(poisoned) : range.end};
}

/// Tells the leak check that `range` may point to the process heap, until `remove_leak_root`.
inline void add_leak_root(Range range) {
  if (__lsan_register_root_region != nullptr)
    __lsan_register_root_region(pointer_to(range.begin), range.size());
}

inline void remove_leak_root(Range range) {
  if (__lsan_unregister_root_region != nullptr)
    __lsan_unregister_root_region(pointer_to(range.begin), range.size());
}

}  // namespace perdure::detail
