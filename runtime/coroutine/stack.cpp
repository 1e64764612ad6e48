#include "runtime/coroutine/stack.hpp"

#include <sys/mman.h>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

/// MADV_GUARD_INSTALL, from Linux 6.13. Unlike mprotect it does not split the mapping, so the
/// number of coroutines is not bound by vm.max_map_count.
constexpr int install_guard = 102;

}  // namespace

Stack::Stack(Mapping mapping) : mapping_(std::move(mapping)) {
  void* lowest = pointer_to(range().begin);
  if (::madvise(lowest, guard_bytes, install_guard) != 0 &&
      ::mprotect(lowest, guard_bytes, PROT_NONE) != 0) {
    fail(Errc::limit_exceeded,
         "the system has no mapping left for a guard; raise vm.max_map_count");
  }
  add_leak_root(usable());
  if (__tsan_create_fiber != nullptr) tsan_fiber_ = __tsan_create_fiber(0);
}

Stack::Stack(Stack&& other) noexcept
    : mapping_(std::move(other.mapping_)), tsan_fiber_(std::exchange(other.tsan_fiber_, nullptr)) {}

Stack::~Stack() {
  if (range().size() == 0) return;
  remove_leak_root(usable());
  unpoison(range());
  if (tsan_fiber_ != nullptr) __tsan_destroy_fiber(tsan_fiber_);
}

void Stack::announce_frames(std::size_t count) const {
  if (tsan_fiber_ == nullptr) return;
  const Entered entered{*this};
  for (std::size_t i = 0; i < count; ++i) __tsan_func_entry(__builtin_return_address(0));
}

Range Stack::Entered::tell_asan(Range stack) {
  if (__sanitizer_start_switch_fiber == nullptr) return {};
  void* fake_stack = nullptr;
  const void* bottom = nullptr;
  std::size_t size = 0;
  __sanitizer_start_switch_fiber(&fake_stack, pointer_to(stack.begin), stack.size());
  __sanitizer_finish_switch_fiber(fake_stack, &bottom, &size);
  return {address_of(bottom), address_of(bottom) + size};
}

}  // namespace perdure::detail
