#include "runtime/outside/libraries/wrapper_hooks.hpp"

#include <algorithm>
#include <array>

#include "runtime/outside/libraries/writable_constants.hpp"
#include "snapshot/arch/abi.hpp"
#include "snapshot/program/elf/dynamic_section.hpp"

// Locks, pthread keys and exit handlers are left out. They are a library's own, and a new process
// makes them again or else differs in the library's variables.
// clang-format off
#define PERDURE_FOR_LIBRARIES(EACH) \
  EACH(open) EACH(open64) EACH(__open_2) EACH(__open64_2) EACH(openat) EACH(openat64) \
  EACH(__openat_2) EACH(__openat64_2) EACH(creat) EACH(creat64) EACH(mkstemp) EACH(mkstemp64) \
  EACH(mkostemp) EACH(mkostemp64) EACH(mkstemps) EACH(mkstemps64) EACH(shm_open) EACH(dup) \
  EACH(dup2) EACH(dup3) EACH(fcntl) EACH(fcntl64) EACH(socket) EACH(socketpair) EACH(accept) \
  EACH(accept4) EACH(pipe) EACH(pipe2) EACH(eventfd) EACH(timerfd_create) EACH(epoll_create) \
  EACH(epoll_create1) EACH(memfd_create) EACH(inotify_init) EACH(inotify_init1) EACH(signalfd) \
  EACH(posix_openpt) EACH(fopen) EACH(fopen64) EACH(freopen) EACH(freopen64) EACH(tmpfile) \
  EACH(tmpfile64) EACH(popen) EACH(opendir) EACH(close) EACH(fclose) EACH(closedir) EACH(chdir) \
  EACH(fchdir) EACH(setenv) EACH(unsetenv) EACH(putenv) EACH(clearenv) EACH(setlocale) \
  EACH(uselocale) EACH(umask) EACH(signal) EACH(__sysv_signal) EACH(sigaction) EACH(sigprocmask) \
  EACH(pthread_sigmask) EACH(alarm) EACH(setitimer) EACH(strtok)
// clang-format on

// Only a pinned program has them. Each is declared under a name of its own, as only its address
// matters.
#define PERDURE_DECLARE(name) \
  extern "C" [[gnu::weak]] void perdure_wrapper_of_##name() asm("__wrap_" #name);
PERDURE_FOR_LIBRARIES(PERDURE_DECLARE)
#undef PERDURE_DECLARE

namespace perdure::detail {
namespace {

/// Or 0.
Address wrapper_for(std::string_view name) {
  struct Wrapper {
    std::string_view name;
    void (*function)();
  };
#define PERDURE_LIST(name) {#name, perdure_wrapper_of_##name},
  static constexpr auto wrappers = std::to_array<Wrapper>({PERDURE_FOR_LIBRARIES(PERDURE_LIST)});
#undef PERDURE_LIST
  const auto* found = std::ranges::find(wrappers, name, &Wrapper::name);
  return found == wrappers.end() ? 0 : address_of(found->function);
}

}  // namespace

void hook_wrappers(Library& library) {
  const DynamicSection section{library.module};
  WritableConstants constants{library.module};
  for (const auto relocations : {section.stub_relocations(), section.data_relocations()}) {
    for (const Elf64_Rela& relocation : relocations) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if ((type != stub_relocation && type != data_relocation) ||
          section.symbol_of(relocation).st_shndx != SHN_UNDEF) {
        continue;
      }
      const std::string_view name = section.name_of(relocation);
      const Address wrapper = wrapper_for(name);
      const Address slot = library.module.bias + relocation.r_offset;
      if (wrapper == 0) continue;
      // Every module shares the one place of `strtok`, which the wrapper keeps.
      if (name != "strtok") {
        if (library.known != nullptr || library.belongs_to_process) continue;
        library.unwrapped_slots.emplace_back(slot, peek_word(slot));
      }
      constants.store(slot, wrapper);
    }
  }
}

void unhook_wrappers(Library& library) {
  WritableConstants constants{library.module};
  for (const auto& [slot, value] : library.unwrapped_slots) constants.store(slot, value);
  library.unwrapped_slots.clear();
}

}  // namespace perdure::detail
