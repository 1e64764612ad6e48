#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "snapshot/program/elf/module.hpp"

struct Elf_Scn;

namespace perdure::detail {

struct Symbol {
  Range memory;
  /// As the linker knows it.
  std::string_view name;
  /// Other files can name it, and each means this one definition.
  bool is_global = false;
};

/// The executable's symbol tables. Immutable.
class Symbols {
 public:
  explicit Symbols(const Module& executable);

  /// The functions and variables, in address order. A stripped executable has none. Thread-local
  /// variables are placed relative to `any_thread`.
  [[nodiscard]] std::span<const Symbol> all() const { return symbols_; }
  /// Null if no symbol contains `address`.
  [[nodiscard]] const Symbol* at(Address address) const;
  /// The name of the shared library's function whose address goes into the table entry at `slot`.
  [[nodiscard]] std::string_view import_at(Address slot) const;
  /// Whether `function` is a constructor of one of the standard library's classes.
  [[nodiscard]] bool is_standard_constructor(Address function) const;
  /// The executable's variables, without the buffers and tables that would slow every snapshot.
  [[nodiscard]] const std::vector<Range>& small_variables() const { return small_variables_; }

 private:
  void read_symbols(const Module& executable, Elf_Scn* table);
  void read_imports(const Module& executable, Elf_Scn* relocations);

  ElfFile file_;
  std::vector<Symbol> symbols_;
  std::unordered_map<Address, std::string_view> imports_;
  std::vector<Range> small_variables_;
};

/// Whether `symbol` may be declared inside a function, as a lambda is, or be a template's instance
/// for something that is. Only such code can name a local static without passing its guard.
bool may_involve_local_name(const Symbol& symbol);

/// As the source spells it, without the suffix that marks a compiler's copy or part.
std::string readable_name(const Symbol& symbol);

}  // namespace perdure::detail
