#include "runtime/outside/libraries/allocator_hooks.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "runtime/arch/call_stubs.hpp"
#include "runtime/memory/context.hpp"
#include "runtime/outside/libraries/block_marks.hpp"
#include "runtime/outside/libraries/writable_constants.hpp"
#include "snapshot/model/sanitizers.hpp"
#include "snapshot/program/elf/dynamic_section.hpp"

namespace perdure::detail {
namespace {

/// The process's own functions.
struct RealAllocator {
  void (*free)(void*) = nullptr;
  void* (*realloc)(void*, std::size_t) = nullptr;
  void* (*malloc)(std::size_t) = nullptr;
  void* (*calloc)(std::size_t, std::size_t) = nullptr;
  void* (*memalign)(std::size_t, std::size_t) = nullptr;
  void* (*aligned_alloc)(std::size_t, std::size_t) = nullptr;
  int (*posix_memalign)(void**, std::size_t, std::size_t) = nullptr;
};
constinit RealAllocator real_allocator;

void hooked_free(void* block) {
  if (perdure_call_listener != nullptr) before_free(address_of(block));
  block_marks.set(address_of(block), BlockMark::none);
  real_allocator.free(block);
}

template <bool is_library>
struct AllocatorHooks {
  static BlockMark mark() {
    if (!is_library) return marks_all_blocks ? BlockMark::executable : BlockMark::none;
    return memory_context.heap != nullptr ? BlockMark::library_for_coroutine
                                          : BlockMark::library_for_process;
  }

  static void* marked(void* block) {
    block_marks.set(address_of(block), mark());
    return block;
  }

  static void* malloc(std::size_t size) {
    return marked(real_allocator.malloc(markable_size(size)));
  }

  static void* calloc(std::size_t count, std::size_t size) {
    const bool is_small = count < BlockMarks::granule_bytes && size < BlockMarks::granule_bytes;
    return marked(is_small ? real_allocator.calloc(1, markable_size(count * size))
                           : real_allocator.calloc(count, size));
  }

  static void* realloc(void* old, std::size_t size) {
    if (old == nullptr) return malloc(size);
    const Address before = address_of(old);
    const BlockMark kept = block_marks.at(before);
    block_marks.set(before, BlockMark::none);
    void* block = real_allocator.realloc(old, size == 0 ? 0 : markable_size(size));
    if (block != nullptr) {
      block_marks.set(address_of(block), kept == BlockMark::none ? mark() : kept);
    } else if (size != 0) {
      block_marks.set(before, kept);
    }
    return block;
  }

  static void* memalign(std::size_t alignment, std::size_t size) {
    return marked(real_allocator.memalign(alignment, markable_size(size)));
  }

  static void* aligned_alloc(std::size_t alignment, std::size_t size) {
    return marked(real_allocator.aligned_alloc(alignment, markable_size(size)));
  }

  static int posix_memalign(void** block, std::size_t alignment, std::size_t size) {
    const int status = real_allocator.posix_memalign(block, alignment, markable_size(size));
    if (status == 0) marked(*block);
    return status;
  }
};

template <bool is_library>
void hook_allocator(const Module& module) {
  struct Hook {
    std::string_view name;
    Address real;
    Address hook;
  };
  using Hooks = AllocatorHooks<is_library>;
  const RealAllocator& real = real_allocator;
  const auto all = std::to_array<Hook>({
      {"free", address_of(real.free), address_of(hooked_free)},
      {"realloc", address_of(real.realloc), address_of(Hooks::realloc)},
      {"malloc", address_of(real.malloc), address_of(Hooks::malloc)},
      {"calloc", address_of(real.calloc), address_of(Hooks::calloc)},
      {"memalign", address_of(real.memalign), address_of(Hooks::memalign)},
      {"aligned_alloc", address_of(real.aligned_alloc), address_of(Hooks::aligned_alloc)},
      {"posix_memalign", address_of(real.posix_memalign), address_of(Hooks::posix_memalign)},
  });
  // Any module may release a marked block.
  const auto hooks = std::span{all}.first(is_library || marks_all_blocks ? all.size() : 2);

  const DynamicSection section{module};
  WritableConstants constants{module};
  for (const auto relocations : {section.stub_relocations(), section.data_relocations()}) {
    for (const Elf64_Rela& relocation : relocations) {
      if (ELF64_R_SYM(relocation.r_info) == 0 ||
          section.symbol_of(relocation).st_shndx != SHN_UNDEF) {
        continue;
      }
      const auto found =
          std::ranges::find(hooks, std::string_view{section.name_of(relocation)}, &Hook::name);
      if (found == hooks.end()) continue;
      const Address slot = module.bias + relocation.r_offset;
      const Address value = peek_word(slot);
      const bool is_put_off =
          ELF64_R_TYPE(relocation.r_info) == stub_relocation && module.memory.contains(value);
      if (is_put_off || value == found->real) constants.store(slot, found->hook);
    }
  }
}

const void* module_defining(const char* name) {
  Dl_info info{};
  ::dladdr(::dlsym(RTLD_DEFAULT, name), &info);
  return info.dli_fbase;
}

}  // namespace

void hook_allocator_of_executable(const Module& executable) {
  const auto find = []<class Function>(Function*& real, const char* name) {
    real = reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
  };
  find(real_allocator.free, "free");
  find(real_allocator.realloc, "realloc");
  find(real_allocator.malloc, "malloc");
  find(real_allocator.calloc, "calloc");
  find(real_allocator.memalign, "memalign");
  find(real_allocator.aligned_alloc, "aligned_alloc");
  find(real_allocator.posix_memalign, "posix_memalign");
  marks_all_blocks = !sanitized() && module_defining("malloc_usable_size") !=
                                         module_defining("gnu_get_libc_version");
  executable_memory = executable.memory;
  hook_allocator<false>(executable);
}

void hook_allocator_of_library(const Module& library) { hook_allocator<true>(library); }

}  // namespace perdure::detail
