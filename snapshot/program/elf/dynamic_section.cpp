#include "snapshot/program/elf/dynamic_section.hpp"

#include <algorithm>

namespace perdure::detail {

DynamicSection::DynamicSection(const Module& module)
    : memory_(module.memory),
      bias_(module.bias),
      entries_(pointer_to<const Elf64_Dyn>(module.dynamic_section.begin),
               module.dynamic_section.size() / sizeof(Elf64_Dyn)),
      strings_(pointer_to<const char>(address(DT_STRTAB))),
      symbols_(pointer_to<const Elf64_Sym>(address(DT_SYMTAB))),
      versions_(pointer_to<const Elf64_Versym>(address(DT_VERSYM))),
      needed_versions_(address(DT_VERNEED)) {}

std::uint64_t DynamicSection::number(Elf64_Sxword tag) const {
  const auto entry = std::ranges::find(entries_, tag, &Elf64_Dyn::d_tag);
  return entry == entries_.end() ? 0 : entry->d_un.d_val;
}

// The loader adds the bias to some entries, and leaves others as the linker wrote them.
Address DynamicSection::address(Elf64_Sxword tag) const {
  const Address value = number(tag);
  return value == 0 || memory_.contains(value) ? value : bias_ + value;
}

std::string_view DynamicSection::soname() const {
  const std::uint64_t offset = number(DT_SONAME);
  return offset == 0 ? "" : strings_ + offset;
}

std::vector<std::string_view> DynamicSection::needed() const {
  std::vector<std::string_view> names;
  for (const Elf64_Dyn& entry : entries_) {
    if (entry.d_tag == DT_NEEDED) names.emplace_back(strings_ + entry.d_un.d_val);
  }
  return names;
}

bool DynamicSection::is_symbolic() const { return (number(DT_FLAGS) & DF_SYMBOLIC) != 0; }

std::span<const Elf64_Rela> DynamicSection::data_relocations() const {
  return {pointer_to<const Elf64_Rela>(address(DT_RELA)), number(DT_RELASZ) / sizeof(Elf64_Rela)};
}

std::span<const Elf64_Rela> DynamicSection::stub_relocations() const {
  return {pointer_to<const Elf64_Rela>(address(DT_JMPREL)),
          number(DT_PLTRELSZ) / sizeof(Elf64_Rela)};
}

Range DynamicSection::stub_slots() const {
  Range slots{address(DT_PLTGOT), address(DT_PLTGOT)};
  for (const Elf64_Rela& relocation : stub_relocations()) {
    slots.end = std::max(slots.end, bias_ + relocation.r_offset + sizeof(Address));
  }
  return slots;
}

const Elf64_Sym& DynamicSection::symbol_of(const Elf64_Rela& relocation) const {
  return symbols_[ELF64_R_SYM(relocation.r_info)];
}

const char* DynamicSection::name_of(const Elf64_Rela& relocation) const {
  return strings_ + symbol_of(relocation).st_name;
}

const char* DynamicSection::version_of(const Elf64_Rela& relocation) const {
  if (versions_ == nullptr) return nullptr;
  const Elf64_Versym wanted = versions_[ELF64_R_SYM(relocation.r_info)];
  for (Address file = needed_versions_; file != 0;) {
    const auto& need = *pointer_to<const Elf64_Verneed>(file);
    Address at = file + need.vn_aux;
    for (int i = 0; i < need.vn_cnt; ++i) {
      const auto& version = *pointer_to<const Elf64_Vernaux>(at);
      if (version.vna_other == wanted) return strings_ + version.vna_name;
      at += version.vna_next;
    }
    file = need.vn_next == 0 ? 0 : file + need.vn_next;
  }
  return nullptr;
}

}  // namespace perdure::detail
