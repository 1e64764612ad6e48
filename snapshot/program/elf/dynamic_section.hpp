#pragma once

#include <elf.h>

#include <span>
#include <string_view>
#include <vector>

#include "snapshot/program/elf/module.hpp"

namespace perdure::detail {

/// What a module tells the loader. It is read from memory, and lasts while the module is loaded.
class DynamicSection {
 public:
  explicit DynamicSection(const Module& module);

  /// The name by which other modules ask for it, or empty.
  [[nodiscard]] std::string_view soname() const;
  /// The names of the libraries that it asks for.
  [[nodiscard]] std::vector<std::string_view> needed() const;
  /// Whether it uses its own definition of a symbol, whatever other modules define.
  [[nodiscard]] bool is_symbolic() const;

  [[nodiscard]] std::span<const Elf64_Rela> data_relocations() const;
  /// Those of the procedure linkage table, which the loader may put off until the first call.
  [[nodiscard]] std::span<const Elf64_Rela> stub_relocations() const;
  /// The words that the loader keeps for those, and for itself.
  [[nodiscard]] Range stub_slots() const;

  [[nodiscard]] const Elf64_Sym& symbol_of(const Elf64_Rela& relocation) const;
  [[nodiscard]] const char* name_of(const Elf64_Rela& relocation) const;
  /// The version that it asks another module for, such as `GLIBC_2.34`, or null.
  [[nodiscard]] const char* version_of(const Elf64_Rela& relocation) const;

 private:
  [[nodiscard]] std::uint64_t number(Elf64_Sxword tag) const;
  [[nodiscard]] Address address(Elf64_Sxword tag) const;

  Range memory_;
  Address bias_;
  std::span<const Elf64_Dyn> entries_;
  const char* strings_;
  const Elf64_Sym* symbols_;
  const Elf64_Versym* versions_;
  Address needed_versions_;
};

}  // namespace perdure::detail
