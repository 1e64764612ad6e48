#include <dlfcn.h>

#include <perdure/coroutine.hpp>

#include <array>
#include <cstdlib>
#include <string_view>

#include "bench/runtime/rows.hpp"

// By these names, since a pinned program's calls of `free` pass through perdure.
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void __libc_free(void* block);

namespace perdure::bench {
namespace {

constexpr std::size_t allocations = 1'000'000;

/// Keeps a window of blocks from 16 to 256 bytes, replacing one at a time.
template <class Allocate, class Free>
void churn(Allocate allocate, Free free) {
  std::array<std::size_t*, 1024> window{};
  bool is_intact = true;
  for (std::size_t i = 0; i < allocations; ++i) {
    std::size_t*& block = window[i % window.size()];
    is_intact &= block == nullptr || *block == i - window.size();
    free(block);
    block = static_cast<std::size_t*>(allocate(16 + i * 2654435761 % 241));
    *block = i;
  }
  for (std::size_t* block : window) free(block);
  require(is_intact, "a block was overwritten");
}

void churn_in_coroutine() {
  Coroutine<void>{[](Yield<void>&) {
    churn([](std::size_t size) { return ::operator new(size); },
          [](void* block) { ::operator delete(block); });
  }}.next();
}

void churn_with_malloc() {
  churn([](std::size_t size) { return __libc_malloc(size); },
        [](void* block) { __libc_free(block); });
}

bool is_in_glibc(const char* function) {
  Dl_info where{};
  return ::dladdr(::dlsym(RTLD_DEFAULT, function), &where) != 0 &&
         std::string_view{where.dli_fname}.ends_with("/libc.so.6");
}

}  // namespace

void allocation_rows(Table& table) {
  if (!table.wants("new")) return;
  require(is_in_glibc("malloc") && is_in_glibc("free"), "another allocator has replaced glibc's");
  table.compare({"Tagged `new` and `delete` in a coroutine, no sink", "glibc's `malloc` and `free`",
                 time_at_most(1)},
                [] { return best_of(5, allocations, churn_in_coroutine, churn_with_malloc); });
}

}  // namespace perdure::bench
