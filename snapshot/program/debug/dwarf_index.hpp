#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "snapshot/program/debug/die.hpp"
#include "snapshot/program/elf/module.hpp"

namespace perdure::detail::debug {

struct ScopedName {
  /// The named namespaces, such as `shop::billing`.
  std::string package;
  /// With the enclosing classes, as the compiler spells it.
  std::string name;
  /// Every unit that uses this name means the same thing by it.
  bool is_global = true;

  [[nodiscard]] std::string qualified() const {
    return package.empty() ? name : package + "::" + name;
  }
};

/// Finds things in a module's symbols and DWARF, and reads a unit only once it is needed. Addresses
/// are link-time ones. Not thread-safe.
class DwarfIndex {
 public:
  /// Prefers a separate debug file with the module's build id to the module itself.
  explicit DwarfIndex(const std::string& path);

  /// False too if a split unit is missing. The other units still answer, but what none of them
  /// explains may be a variable.
  [[nodiscard]] bool has_debug_info() const {
    return dwarf_ != nullptr && missing_split_file_.empty();
  }
  /// The first `.dwo` file that is missing or from another build, or empty.
  [[nodiscard]] const std::string& missing_split_file() const { return missing_split_file_; }

  /// The out-of-line function whose code has `address`, or none.
  Die function_at(Address address);
  /// The same from the symbol table, demangled and without parameters, or empty.
  std::string symbol_at(Address address);

  /// The `thread_local`s that `unit` defines, by their offsets in the module's block of them.
  const std::map<std::uint64_t, Die>& thread_variables_of(const Die& unit);

  /// The namespace, class or function that a type or function is declared in, or none.
  Die scope_of(const Die& entry);
  /// A function's name has the functions around it, and a type's does not.
  ScopedName name_of(const Die& entry);

  /// The definition of the class with this qualified name, in `unit` or else in any unit.
  Die find_class(std::string_view name, const Die& unit);
  Die find_class(std::string_view name);
  /// The definition of `type` if it is a class that its own unit only declares, or else `type`.
  Die completed(const Die& type);

 private:
  template <class Owner>
  struct CodeRange {
    Range range;
    Owner owner;
  };
  /// DWARF has no links from child to parent, nor from address to function.
  struct UnitIndex {
    struct Nesting {
      Address id;
      Die scope;
    };
    std::vector<Nesting> nestings;
    std::vector<CodeRange<Die>> functions;
  };
  struct Wanted;

  void list_units();
  const UnitIndex& index_of(const Die& unit);
  static void index_children(const Die& parent, const Die& scope, UnitIndex& index);
  std::string_view own_name(const Die& entry);
  Die search(const Die& scope, const std::string& prefix, const Wanted& wanted);

  ElfFile file_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, &dwarf_end};
  std::string missing_split_file_;
  std::vector<Die> units_;
  std::vector<CodeRange<Die>> unit_ranges_;
  std::unordered_map<Address, UnitIndex> indexes_;
  std::unordered_map<Address, std::map<std::uint64_t, Die>> thread_variables_;
  std::unordered_map<std::string, Die> classes_;
  std::optional<std::vector<CodeRange<const char*>>> symbols_;
};

/// Whether a class is a lambda's.
bool is_closure(const Die& type);

}  // namespace perdure::detail::debug
