#pragma once

#include <elf.h>
#include <sys/auxv.h>

#include <span>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// Where the executable lies, for code that runs too early to ask `Program`: before any
/// constructor, or inside the guard of a static. It allocates nothing and has no state.
struct EarlyLayout {
  /// The loader put it at the addresses in its file.
  bool has_fixed_address = true;
  /// From its first segment to its last.
  Range memory;
  /// Its last writable segment, which has its variables.
  Range data;
};

inline EarlyLayout early_layout() {
  const Address table = ::getauxval(AT_PHDR);
  EarlyLayout layout;
  Address bias = 0;
  // The table's entry for itself comes before those of the segments.
  for (const auto& header : std::span{pointer_to<const Elf64_Phdr>(table), ::getauxval(AT_PHNUM)}) {
    if (header.p_type == PT_PHDR) bias = table - header.p_vaddr;
    if (header.p_type != PT_LOAD) continue;
    const Range segment{bias + header.p_vaddr, bias + header.p_vaddr + header.p_memsz};
    layout.memory = {layout.memory.size() == 0 ? segment.begin : layout.memory.begin, segment.end};
    if ((header.p_flags & PF_W) != 0) layout.data = segment;
  }
  layout.has_fixed_address = bias == 0;
  return layout;
}

}  // namespace perdure::detail
