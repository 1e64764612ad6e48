#include "snapshot/program/elf/symbols.hpp"

#include <libelf.h>
#include <boost/core/demangle.hpp>

#include <algorithm>

#include "snapshot/arch/abi.hpp"

namespace perdure::detail {
namespace {

template <class Entry>
std::span<const Entry> entries(Elf_Scn* section) {
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr) return {};
  return {static_cast<const Entry*>(data->d_buf), data->d_size / sizeof(Entry)};
}

std::string_view name_of(const Elf64_Sym& symbol, const ElfFile& file, Elf_Scn* table) {
  const char* name = elf_strptr(file.get(), elf64_getshdr(table)->sh_link, symbol.st_name);
  return name == nullptr ? "" : name;
}

}  // namespace

Symbols::Symbols(const Module& executable)
    : file_(open_elf(executable.path)), small_variables_{executable.variables} {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file_.get(), section)) != nullptr;) {
    if (elf64_getshdr(section)->sh_type == SHT_SYMTAB) read_symbols(executable, section);
    if (elf64_getshdr(section)->sh_type == SHT_RELA) read_imports(executable, section);
  }
  std::ranges::sort(symbols_, {}, [](const Symbol& symbol) { return symbol.memory.begin; });

  constexpr std::uint64_t largest_bytes = 16 * 1024;
  for (const Symbol& symbol : symbols_) {
    Range& rest = small_variables_.back();
    if (symbol.memory.size() <= largest_bytes || !rest.contains(symbol.memory)) continue;
    rest.end = symbol.memory.begin;
    small_variables_.push_back({symbol.memory.end, executable.variables.end});
  }
}

void Symbols::read_symbols(const Module& executable, Elf_Scn* table) {
  for (const Elf64_Sym& symbol : entries<Elf64_Sym>(table)) {
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_size == 0 || (type != STT_FUNC && type != STT_OBJECT && type != STT_TLS))
      continue;
    const Address begin =
        (type == STT_TLS ? executable.thread_variables.begin : executable.bias) + symbol.st_value;
    symbols_.push_back({{begin, begin + symbol.st_size},
                        name_of(symbol, file_, table),
                        ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL});
  }
}

void Symbols::read_imports(const Module& executable, Elf_Scn* relocations) {
  Elf_Scn* table = elf_getscn(file_.get(), elf64_getshdr(relocations)->sh_link);
  const auto imported = entries<Elf64_Sym>(table);
  for (const Elf64_Rela& relocation : entries<Elf64_Rela>(relocations)) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    const auto index = ELF64_R_SYM(relocation.r_info);
    if ((type == stub_relocation || type == data_relocation) && index < imported.size()) {
      imports_.emplace(executable.bias + relocation.r_offset,
                       name_of(imported[index], file_, table));
    }
  }
}

const Symbol* Symbols::at(Address address) const {
  const auto after = std::ranges::partition_point(
      symbols_, [&](const Symbol& symbol) { return symbol.memory.begin <= address; });
  return after != symbols_.begin() && after[-1].memory.contains(address) ? &after[-1] : nullptr;
}

std::string_view Symbols::import_at(Address slot) const {
  const auto found = imports_.find(slot);
  return found == imports_.end() ? "" : found->second;
}

// After the `_Z` of every mangled name, a `Z` opens a local name, or is a letter of an identifier.
bool may_involve_local_name(const Symbol& symbol) {
  return symbol.name.starts_with("_Z") && symbol.name.find('Z', 2) != std::string_view::npos;
}

std::string readable_name(const Symbol& symbol) {
  const std::string name{symbol.name.substr(0, symbol.name.find_first_of(".@"))};
  // The demangler would take a C function named `f` for the type `float`.
  return name.starts_with("_Z") ? boost::core::demangle(name.c_str()) : name;
}

bool Symbols::is_standard_constructor(Address function) const {
  const Symbol* symbol = at(function);
  // A compiler's copy or part of a function has a suffix, and may take other arguments.
  if (symbol == nullptr || symbol->memory.begin != function || !symbol->name.starts_with("_ZNS") ||
      symbol->name.find('.') != std::string_view::npos) {
    return false;
  }
  std::string name;
  int depth = 0;
  for (const char letter : readable_name(*symbol)) {
    if (depth == 0 && letter == '(') break;
    if (letter == '<') ++depth;
    if (depth == 0) name += letter;
    if (letter == '>') --depth;
  }
  const std::size_t last = name.rfind("::");
  return last != std::string::npos &&
         std::string_view{name}.substr(0, last).ends_with(name.substr(last));
}

}  // namespace perdure::detail
