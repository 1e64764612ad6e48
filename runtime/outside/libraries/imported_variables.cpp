#include "runtime/outside/libraries/imported_variables.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/outside/libraries/writable_constants.hpp"
#include "snapshot/arch/instruction.hpp"
#include "snapshot/program/elf/dynamic_section.hpp"

namespace perdure::detail {
namespace {

/// Each import has a place by its position alone, so that no library's update moves another.
struct alignas(64) PinnedVariable {
  std::array<std::byte, 64> bytes{};
};
constinit std::array<PinnedVariable, 320> pinned_variables;

/// By the slot that has the address.
constinit std::map<Address, ImportedVariable>* writable_imports = nullptr;

bool imports_a_variable(const DynamicSection& section, const Elf64_Rela& relocation) {
  const Elf64_Sym& symbol = section.symbol_of(relocation);
  // Virtual tables and type information stay, since their objects belong with the library.
  return ELF64_R_TYPE(relocation.r_info) == data_relocation && symbol.st_shndx == SHN_UNDEF &&
         ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
         !std::string_view{section.name_of(relocation)}.starts_with("_ZT");
}

Elf64_Sym* definition_at(Address variable) {
  Dl_info info{};
  void* symbol = nullptr;
  const bool is_found = ::dladdr1(pointer_to(variable), &info, &symbol, RTLD_DL_SYMENT) != 0;
  return is_found && address_of(info.dli_saddr) == variable ? static_cast<Elf64_Sym*>(symbol)
                                                            : nullptr;
}

/// Whether the library reaches the variable only through words that the loader has filled.
bool can_move(const Module& module, const Elf64_Sym& symbol, Range variable) {
  return variable.size() != 0 && variable.size() <= sizeof(PinnedVariable) &&
         ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT &&
         !DynamicSection{module}.is_symbolic() && find_mentions(module.code, variable).empty();
}

/// So that libraries which are loaded later use the new place too.
bool redefine(const Module& module, Elf64_Sym& symbol, Address place) {
  const Address value = address_of(&symbol.st_value);
  void* page = pointer_to(align_down(value, page_bytes));
  if (module.variables.contains(value)) return false;
  const int protection = PROT_READ | (module.code.contains(value) ? PROT_EXEC : 0);
  if (::mprotect(page, page_bytes, protection | PROT_WRITE) != 0) return false;
  symbol.st_value = place - module.bias;
  ::mprotect(page, page_bytes, protection);
  return true;
}

struct Move {
  Range from;
  Address to = 0;
};

void redirect(const Module& module, std::span<const Move> moves) {
  WritableConstants constants{module};
  for (const Elf64_Rela& relocation : DynamicSection{module}.data_relocations()) {
    const Address slot = module.bias + relocation.r_offset;
    const Address value = peek_word(slot);
    for (const Move& move : moves) {
      if (move.from.contains(value)) constants.store(slot, move.to + value - move.from.begin);
    }
  }
}

bool is_stored_through(const Mention& load) {
  constexpr std::uint64_t lookahead_bytes = 256;
  RegisterSet holders = 0;
  for (const Instruction& instruction : decode({load.address, load.address + lookahead_bytes})) {
    const auto& operand = instruction.operand;
    if (operand && operand->is_written && (holders & only(operand->base)) != 0) return true;
    holders = instruction.address == load.address
                  ? instruction.writes
                  : static_cast<RegisterSet>(holders & ~instruction.writes);
  }
  return false;
}

}  // namespace

void pin_imported_variables(const Module& executable, std::span<Library* const> libraries) {
  writable_imports = new std::map<Address, ImportedVariable>;
  const DynamicSection section{executable};
  std::vector<Move> moves;
  std::size_t count = 0;
  for (const Elf64_Rela& relocation : section.data_relocations()) {
    if (!imports_a_variable(section, relocation)) continue;
    const std::size_t position = count++;
    const Address slot = executable.bias + relocation.r_offset;
    const Address address = load_word(slot);
    Library* library = process_libraries().at(address);
    Elf64_Sym* symbol = library == nullptr ? nullptr : definition_at(address);
    if (symbol == nullptr) continue;

    const Module& module = library->module;
    Range memory{address, address + symbol->st_size};
    if (executable.bias == 0 && position < pinned_variables.size() &&
        can_move(module, *symbol, memory)) {
      const Address place = address_of(&pinned_variables[position]);
      if (redefine(module, *symbol, place)) {
        moves.push_back({std::exchange(memory, {place, place + symbol->st_size}), place});
      }
    }
    if (module.variables.contains(address)) {
      (*writable_imports)[slot] = {memory, library, section.name_of(relocation)};
    }
  }
  if (moves.empty()) return;
  redirect(executable, moves);
  for (const Library* library : libraries) redirect(library->module, moves);
  for (const Move& move : moves) {
    std::memcpy(pointer_to(move.to), pointer_to(move.from.begin), move.from.size());
  }
}

std::vector<ImportedVariable> find_assigned_imports(Libraries& libraries) {
  if (writable_imports == nullptr || writable_imports->empty()) return {};
  std::map<Address, ImportedVariable> unseen = *writable_imports;
  const Range slots{unseen.begin()->first, unseen.rbegin()->first + 1};
  std::vector<ImportedVariable> assigned;
  for (const Mention& mention : find_mentions(libraries.executable().code, slots)) {
    if (mention.loads && unseen.contains(mention.target) && is_stored_through(mention)) {
      assigned.push_back(unseen.extract(mention.target).mapped());
    }
  }
  return assigned;
}

std::vector<Range> find_moved_variables(const Module& executable, const Library& library) {
  const DynamicSection section{library.module};
  std::vector<Range> moved;
  for (const Elf64_Rela& relocation : section.data_relocations()) {
    if (ELF64_R_TYPE(relocation.r_info) != data_relocation) continue;
    const Elf64_Sym& symbol = section.symbol_of(relocation);
    const Address address = load_word(library.module.bias + relocation.r_offset);
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL &&
        executable.variables.contains(Range{address, address + symbol.st_size})) {
      moved.push_back({address, address + symbol.st_size});
    }
  }
  return moved;
}

}  // namespace perdure::detail
