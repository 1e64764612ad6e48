#include "snapshot/program/code/symbols.hpp"

#include <libelf.h>
#include <boost/core/demangle.hpp>

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "snapshot/program/code/instruction.hpp"
#include "snapshot/program/code/module.hpp"

namespace perdure::detail {
namespace {

class Tables {
 public:
  std::vector<Symbol> symbols;
  std::unordered_map<Address, std::string_view> imports;
  Range thread_variables{any_thread, any_thread};

  Tables() {
    read_thread_segment();
    Elf_Scn* section = nullptr;
    while ((section = elf_nextscn(file_.get(), section)) != nullptr) {
      if (elf64_getshdr(section)->sh_type == SHT_SYMTAB) read_symbols(section);
      if (elf64_getshdr(section)->sh_type == SHT_RELA) read_imports(section);
    }
    std::ranges::sort(symbols, {}, [](const Symbol& symbol) { return symbol.memory.begin; });
  }

 private:
  template <class Entry>
  static std::span<const Entry> entries(Elf_Scn* section) {
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr) return {};
    return {static_cast<const Entry*>(data->d_buf), data->d_size / sizeof(Entry)};
  }

  std::string_view name_of(const Elf64_Sym& symbol, Elf_Scn* table) {
    const char* name = elf_strptr(file_.get(), elf64_getshdr(table)->sh_link, symbol.st_name);
    return name == nullptr ? "" : name;
  }

  void read_thread_segment() {
    std::size_t count = 0;
    if (elf_getphdrnum(file_.get(), &count) != 0) return;
    for (const Elf64_Phdr& header : std::span{elf64_getphdr(file_.get()), count}) {
      if (header.p_type != PT_TLS) continue;
      thread_variables.begin -= align_up(header.p_memsz, std::max(header.p_align, Address{1}));
    }
  }

  void read_symbols(Elf_Scn* table) {
    for (const Elf64_Sym& symbol : entries<Elf64_Sym>(table)) {
      const unsigned type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_size == 0 || (type != STT_FUNC && type != STT_OBJECT && type != STT_TLS))
        continue;
      const Address begin = (type == STT_TLS ? thread_variables.begin : bias_) + symbol.st_value;
      symbols.push_back({{begin, begin + symbol.st_size},
                         name_of(symbol, table),
                         ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL});
    }
  }

  void read_imports(Elf_Scn* relocations) {
    Elf_Scn* table = elf_getscn(file_.get(), elf64_getshdr(relocations)->sh_link);
    const auto imported = entries<Elf64_Sym>(table);
    for (const Elf64_Rela& relocation : entries<Elf64_Rela>(relocations)) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      const auto index = ELF64_R_SYM(relocation.r_info);
      if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) && index < imported.size()) {
        imports.emplace(bias_ + relocation.r_offset, name_of(imported[index], table));
      }
    }
  }

  ElfFile file_ = open_elf(own_module());
  Address bias_ = own_module().bias;
};

const Tables& tables() {
  static const Tables& instance = *new Tables;
  return instance;
}

}  // namespace

std::span<const Symbol> symbols() { return tables().symbols; }

Range thread_variables() { return tables().thread_variables; }

const Symbol* symbol_at(Address address) {
  const auto all = symbols();
  const auto after = std::ranges::partition_point(
      all, [&](const Symbol& symbol) { return symbol.memory.begin <= address; });
  return after != all.begin() && after[-1].memory.contains(address) ? &after[-1] : nullptr;
}

std::string_view import_at(Address slot) {
  const auto found = tables().imports.find(slot);
  return found == tables().imports.end() ? "" : found->second;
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

bool is_standard_constructor(Address function) {
  const Symbol* symbol = symbol_at(function);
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
