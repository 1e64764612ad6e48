#include "snapshot/capture/safety/imports.hpp"

#include <link.h>

#include <set>
#include <unordered_map>

#include "schema/base/text.hpp"
#include "snapshot/program/code/module.hpp"

namespace perdure::detail {
namespace {

std::span<const Elf64_Rela> dynamic_relocations() {
  Address first = 0;
  std::uint64_t bytes = 0;
  for (const Elf64_Dyn* entry = _DYNAMIC; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_RELA) first = entry->d_un.d_ptr;
    if (entry->d_tag == DT_RELASZ) bytes = entry->d_un.d_val;
  }
  return {pointer_to<const Elf64_Rela>(first), bytes / sizeof(Elf64_Rela)};
}

/// The entries that code reads, which the loader fills before the program starts.
struct OffsetTable {
  std::set<Address> slots;
  std::unordered_map<std::uint64_t, Address> slot_by_value;
  /// From the lowest of those values to the highest.
  Range values;

  OffsetTable() {
    for (const Elf64_Rela& relocation : dynamic_relocations()) {
      if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT) continue;
      const Address slot = own_module().bias + relocation.r_offset;
      const std::uint64_t value = load_word(slot);
      slots.insert(slot);
      if (value == 0 || own_module().memory.contains(value)) continue;
      values = {slot_by_value.empty() ? value : std::min(values.begin, value),
                std::max(values.end, value + 1)};
      slot_by_value.emplace(value, slot);
    }
  }

  [[nodiscard]] bool contains(std::uint64_t value) const {
    return values.contains(value) && slot_by_value.contains(value);
  }
};

const OffsetTable& offset_table() {
  static const OffsetTable& table = *new OffsetTable;
  return table;
}

}  // namespace

bool is_imported(std::uint64_t value) { return offset_table().contains(value); }

std::vector<ImportedWord> find_imported_words(Range stack) {
  const OffsetTable& table = offset_table();
  std::vector<ImportedWord> words;
  for_each_word(stack, table.values, [&](Address at, std::uint64_t value) {
    if (table.contains(value)) words.push_back({at, table.slot_by_value.at(value)});
  });
  return words;
}

void validate_imported_words(std::span<const ImportedWord> words, Range stack) {
  for (const ImportedWord& word : words) {
    if (!stack.contains(Range{word.address, word.address + sizeof(Address)}) ||
        !offset_table().slots.contains(word.slot)) {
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
