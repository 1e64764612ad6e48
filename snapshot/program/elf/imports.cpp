#include "snapshot/program/elf/imports.hpp"

#include "schema/base/text.hpp"
#include "snapshot/arch/abi.hpp"
#include "snapshot/program/elf/dynamic_section.hpp"

namespace perdure::detail {

Imports::Imports(const Module& executable) {
  for (const Elf64_Rela& relocation : DynamicSection{executable}.data_relocations()) {
    if (ELF64_R_TYPE(relocation.r_info) != data_relocation) continue;
    const Address slot = executable.bias + relocation.r_offset;
    const std::uint64_t value = load_word(slot);
    slots_.insert(slot);
    if (value == 0 || executable.memory.contains(value)) continue;
    values_ = {slot_by_value_.empty() ? value : std::min(values_.begin, value),
               std::max(values_.end, value + 1)};
    slot_by_value_.emplace(value, slot);
  }
}

std::vector<ImportedWord> Imports::find_words(Range stack) const {
  std::vector<ImportedWord> words;
  for_each_word(stack, values_, [&](Address at, std::uint64_t value) {
    if (contains(value)) words.push_back({at, slot_by_value_.at(value)});
  });
  return words;
}

void Imports::validate(std::span<const ImportedWord> words, Range stack) const {
  for (const ImportedWord& word : words) {
    if (!stack.contains(Range{word.address, word.address + sizeof(Address)}) ||
        !slots_.contains(word.slot)) {
      fail(Errc::corrupt, "its imported word at ", Hex{word.address},
           " is not in its stack, or not from the global offset table");
    }
  }
}

void replace_imported_words(std::span<const ImportedWord> words) {
  for (const ImportedWord& word : words) {
    std::memcpy(pointer_to(word.address), pointer_to(word.slot), sizeof(Address));
  }
}

}  // namespace perdure::detail
