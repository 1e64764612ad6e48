#include "snapshot/program/debug/dwarf_index.hpp"

#include <dwarf.h>
#include <gelf.h>
#include <boost/core/demangle.hpp>

#include <algorithm>
#include <cstdlib>

#include "snapshot/program/debug/names.hpp"

namespace perdure::detail::debug {
namespace {

/// The separate debug file of the module at `path`, if there is one with its build id, or else
/// `path`.
std::string debug_file_for(const std::string& path) {
  const std::string id = build_id_of(open_elf(path));
  const char* const folders[] = {::secure_getenv("PERDURE_DEBUG_DIR"), "/usr/lib/debug"};
  for (const char* folder : folders) {
    if (folder == nullptr || id.size() <= 2) continue;
    std::string file = folder + ("/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug");
    if (build_id_of(open_elf(file)) == id) return file;
  }
  return path;
}

std::string split_file_of(const Die& skeleton) {
  const auto text_of = [&](unsigned code) -> std::string {
    auto attribute = skeleton.attribute(code);
    const char* text = attribute ? dwarf_formstring(&*attribute) : nullptr;
    return text == nullptr ? "" : text;
  };
  const std::string name = text_of(DW_AT_dwo_name) + text_of(DW_AT_GNU_dwo_name);
  return name.starts_with('/') ? name : text_of(DW_AT_comp_dir) + "/" + name;
}

/// Keeps the first of several owners of the same code: the linker kept that one's inline function.
template <class Entry>
void sort_by_address(std::vector<Entry>& entries) {
  const auto begin = [](const Entry& entry) { return entry.range.begin; };
  std::ranges::stable_sort(entries, {}, begin);
  const auto is_same = [&](const Entry& a, const Entry& b) { return begin(a) == begin(b); };
  entries.erase(std::unique(entries.begin(), entries.end(), is_same), entries.end());
}

template <class Entry>
decltype(Entry::owner) owner_of(Address address, const std::vector<Entry>& entries) {
  const auto after = std::ranges::partition_point(
      entries, [&](const Entry& entry) { return entry.range.begin <= address; });
  if (after == entries.begin() || !std::prev(after)->range.contains(address)) return {};
  return std::prev(after)->owner;
}

std::string joined(std::string_view outer, std::string_view inner) {
  return std::string{outer}.append(outer.empty() || inner.empty() ? "" : "::").append(inner);
}

std::optional<std::uint64_t> constant_of(Dwarf_Attribute& place, const Dwarf_Op& operation) {
  if (operation.atom == DW_OP_const8u || operation.atom == DW_OP_const4u) return operation.number;
  // A split unit has only an index into a table of the executable.
  Dwarf_Attribute indexed;
  Dwarf_Word value = 0;
  if ((operation.atom == DW_OP_constx || operation.atom == DW_OP_GNU_const_index) &&
      dwarf_getlocation_attr(&place, &operation, &indexed) == 0 &&
      dwarf_formudata(&indexed, &value) == 0) {
    return value;
  }
  return std::nullopt;
}

void add_thread_variables(const Die& scope, std::map<std::uint64_t, Die>& found) {
  for (const Die& child : scope.children()) {
    const int tag = child.tag();
    if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) {
      add_thread_variables(child, found);
    }
    auto place = tag == DW_TAG_variable ? child.attribute(DW_AT_location) : std::nullopt;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (place && dwarf_getlocation(&*place, &operations, &count) == 0 && count == 2 &&
        (operations[1].atom == DW_OP_form_tls_address ||
         operations[1].atom == DW_OP_GNU_push_tls_address)) {
      if (const auto offset = constant_of(*place, operations[0])) found.emplace(*offset, child);
    }
  }
}

}  // namespace

bool is_closure(const Die& type) {
  if (!type.is_class() || !(type.name().empty() || type.name().starts_with("<lambda")))
    return false;
  // Clang declares nothing in a generic lambda's class unless this unit calls it.
  if (type.tag() == DW_TAG_class_type && !type.is_declaration()) return true;
  return std::ranges::any_of(type.children(), [](const Die& child) {
    return child.name().starts_with("operator()") || child.name().ends_with("<lambda>");
  });
}

DwarfIndex::DwarfIndex(const std::string& path) {
  // From the descriptor, libdw learns the folder in which to look for split units.
  file_ = open_elf(debug_file_for(path),
                   [&](Elf* elf) { dwarf_.reset(dwarf_begin_elf(elf, DWARF_C_READ, nullptr)); });
  if (dwarf_) list_units();
  if (unit_ranges_.empty()) {
    units_.clear();
    dwarf_.reset();
  }
}

// Clang writes no .debug_aranges, which libdw's own lookup by address needs.
void DwarfIndex::list_units() {
  Dwarf_CU* unit = nullptr;
  std::uint8_t kind = 0;
  Dwarf_Die root;
  Dwarf_Die split;
  while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &kind, &root, &split) == 0) {
    if (kind == DW_UT_skeleton && split.addr == nullptr) {
      if (missing_split_file_.empty()) missing_split_file_ = split_file_of(Die{root});
      continue;
    }
    const Die& content = units_.emplace_back(kind == DW_UT_skeleton ? split : root);
    for (const Range range : Die{root}.ranges()) unit_ranges_.push_back({range, content});
  }
  sort_by_address(unit_ranges_);
}

const DwarfIndex::UnitIndex& DwarfIndex::index_of(const Die& unit) {
  const auto [entry, is_new] = indexes_.try_emplace(unit.id());
  if (is_new) {
    index_children(unit, {}, entry->second);
    sort_by_address(entry->second.functions);
  }
  return entry->second;
}

void DwarfIndex::index_children(const Die& parent, const Die& scope, UnitIndex& index) {
  for (const Die& child : parent.children()) {
    const int tag = child.tag();
    if (tag == DW_TAG_lexical_block) index_children(child, scope, index);
    const bool is_function = tag == DW_TAG_subprogram;
    if (!is_function && !child.is_class() && tag != DW_TAG_namespace &&
        tag != DW_TAG_enumeration_type) {
      continue;
    }
    if (scope) index.nestings.push_back({child.id(), scope});
    if (tag == DW_TAG_enumeration_type || (is_function && child.is_declaration())) continue;
    if (is_function) {
      for (const Range range : child.ranges()) index.functions.push_back({range, child});
    }
    index_children(child, child, index);
  }
}

Die DwarfIndex::function_at(Address address) {
  const Die unit = owner_of(address, unit_ranges_);
  return unit ? owner_of(address, index_of(unit).functions) : Die{};
}

std::string DwarfIndex::symbol_at(Address address) {
  if (!symbols_) {
    symbols_.emplace();
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(file_.get(), section)) != nullptr;) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
      Elf_Data* table = elf_getdata(section, nullptr);
      GElf_Sym symbol;
      for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
        symbols_->push_back({{symbol.st_value, symbol.st_value + symbol.st_size},
                             elf_strptr(file_.get(), header.sh_link, symbol.st_name)});
      }
    }
    sort_by_address(*symbols_);
  }
  const char* symbol = owner_of(address, *symbols_);
  if (symbol == nullptr) return {};
  // The demangler would take a C function named `f` for the type `float`.
  if (!std::string_view{symbol}.starts_with("_Z")) return symbol;
  return tidy_name(without_parameters(boost::core::demangle(symbol)));
}

const std::map<std::uint64_t, Die>& DwarfIndex::thread_variables_of(const Die& unit) {
  const auto [entry, is_new] = thread_variables_.try_emplace(unit.id());
  if (is_new) add_thread_variables(unit, entry->second);
  return entry->second;
}

Die DwarfIndex::scope_of(const Die& entry) {
  const Die declaration = entry.origin();
  const auto& nestings = index_of(declaration.unit()).nestings;
  const auto found =
      std::ranges::lower_bound(nestings, declaration.id(), {}, &UnitIndex::Nesting::id);
  return found != nestings.end() && found->id == declaration.id() ? found->scope : Die{};
}

std::string_view DwarfIndex::own_name(const Die& entry) {
  if (is_closure(entry)) return "<lambda>";
  if (!entry.name().empty()) return entry.name();
  // In C's `typedef struct { ... } Name`, the two are declared side by side.
  const Die scope = scope_of(entry);
  for (const Die& sibling : (scope ? scope : entry.unit()).children()) {
    if (sibling.tag() == DW_TAG_typedef && sibling.reference(DW_AT_type).id() == entry.id()) {
      return sibling.name();
    }
  }
  return "<unnamed>";
}

ScopedName DwarfIndex::name_of(const Die& entry) {
  constexpr int max_scopes = 256;
  const bool is_function = !entry.is_class() && entry.tag() != DW_TAG_enumeration_type;
  ScopedName result;
  bool is_local = false;
  Die at = entry;
  for (int depth = 0; at && depth < max_scopes; ++depth, at = scope_of(at)) {
    if (at.name().empty()) result.is_global = false;
    if (at.tag() == DW_TAG_namespace) {
      if (at.name() != "__cxx11") result.package = joined(at.name(), result.package);
      continue;
    }
    is_local = is_local || (!is_function && at.tag() == DW_TAG_subprogram);
    const bool is_lambda_body = at.name().starts_with("operator()") && is_closure(scope_of(at));
    if (!is_local && !is_lambda_body) result.name = joined(own_name(at), result.name);
  }
  // Template arguments that are private to a unit or a function have brackets in their names.
  if (is_local || result.name.find_first_of("({") != std::string::npos) result.is_global = false;
  return result;
}

struct DwarfIndex::Wanted {
  std::string_view name;
  std::string_view stem;
  std::string key;
};

Die DwarfIndex::find_class(std::string_view name, const Die& unit) {
  return search(unit, {}, {name, stem_of(name), name_key(name)});
}

Die DwarfIndex::find_class(std::string_view name) {
  const Wanted wanted{name, stem_of(name), name_key(name)};
  const auto [entry, is_new] = classes_.try_emplace(wanted.key);
  for (auto unit = units_.begin(); is_new && !entry->second && unit != units_.end(); ++unit) {
    entry->second = search(*unit, {}, wanted);
  }
  return entry->second;
}

// A compiler may leave a class's definition to the unit that has its vtable or constructor.
Die DwarfIndex::completed(const Die& type) {
  if (!type.is_class() || !type.is_declaration()) return type;
  const Die defined = find_class(name_of(type).qualified());
  return defined ? defined : type;
}

Die DwarfIndex::search(const Die& scope, const std::string& prefix, const Wanted& wanted) {
  for (const Die& child : scope.children()) {
    if (!child.is_class() && child.tag() != DW_TAG_namespace) continue;
    const std::string_view stem = stem_of(child.name());
    if (stem != "__cxx11" && wanted.name.find(stem) == std::string_view::npos) continue;
    const std::string name = child.attribute(DW_AT_specification) ? name_of(child).qualified()
                                                                  : joined(prefix, child.name());
    if (stem == wanted.stem && child.is_class() && !child.is_declaration() &&
        name_key(name) == wanted.key) {
      return child;
    }
    if (const Die found = search(child, name, wanted)) return found;
  }
  return {};
}

}  // namespace perdure::detail::debug
