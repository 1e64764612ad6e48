#include "snapshot/program/code/module.hpp"

#include <fcntl.h>
#include <libelf.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "schema/base/assert.hpp"

namespace perdure::detail {
namespace {

void include(Range& hull, Range part) {
  hull = hull.size() == 0 ? part
                          : Range{std::min(hull.begin, part.begin), std::max(hull.end, part.end)};
}

/// All but the path.
Module layout_of(const dl_phdr_info& info) {
  Module module;
  module.bias = info.dlpi_addr;
  Address constants_end = 0;
  for (const Elf64_Phdr& header : std::span{info.dlpi_phdr, info.dlpi_phnum}) {
    const Address begin = module.bias + header.p_vaddr;
    const Range segment{begin, begin + header.p_memsz};
    if (header.p_type == PT_GNU_RELRO) constants_end = segment.end;
    if (header.p_type != PT_LOAD) continue;
    include(module.memory, segment);
    if ((header.p_flags & PF_W) != 0) module.variables = segment;
  }
  if (module.variables.contains(constants_end)) module.variables.begin = constants_end;
  return module;
}

}  // namespace

const Module& own_module() {
  static const Module& module = *[] {
    const auto found = module_at(address_of(&module_at));
    PERDURE_ASSERT(found, "the dynamic loader does not list the running program");
    return new Module{*found};
  }();
  return module;
}

std::optional<Module> module_at(Address address) {
  struct Search {
    Address address;
    Module module;
    const char* name;
  } search{address, {}, nullptr};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* data) {
    auto& state = *static_cast<Search*>(data);
    state.module = layout_of(*info);
    state.name = info->dlpi_name;
    return state.module.memory.contains(state.address) ? 1 : 0;
  };
  if (dl_iterate_phdr(visit, &search) == 0) return std::nullopt;
  search.module.path = *search.name == '\0' ? "/proc/self/exe" : search.name;
  return search.module;
}

ElfFile open_elf(const Module& module) {
  // It sets a global, which other threads may be reading by the second time.
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  const int descriptor = ::open(module.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  Elf* elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  if (elf != nullptr) elf_cntl(elf, ELF_C_FDREAD);
  ::close(descriptor);
  return elf == nullptr ? nullptr : ElfFile{elf, elf_end};
}

}  // namespace perdure::detail
