#include "snapshot/program/debug/dynamic_types.hpp"

#include <dwarf.h>
#include <boost/core/demangle.hpp>

#include <algorithm>

#include "snapshot/program/debug/names.hpp"

namespace perdure::detail::debug {
namespace {

std::optional<std::uint64_t> constant_word(const Module& module, Address address) {
  if (module.constants_from(address, sizeof address).size() < sizeof(Address)) return std::nullopt;
  return load_word(address);
}

/// The name in a `std::type_info`, or empty.
std::string name_in(const Module& module, Address type_info) {
  constexpr std::size_t max_name_bytes = 1 << 20;
  std::string_view mangled =
      module.constant_string(constant_word(module, type_info + 8).value_or(0), max_name_bytes);
  // A star marks a type that is private to its unit.
  if (mangled.starts_with('*')) mangled.remove_prefix(1);
  return mangled.ends_with('\0') ? boost::core::demangle(mangled.data()) : "";
}

/// The classes that define the first virtual functions in a vtable. Nothing marks its end, but the
/// next one starts with a zero, as only an abstract class's two destructors do within it.
std::vector<Die> classes_in(const Module& module, DwarfIndex& dwarf, Address vtable) {
  constexpr Address max_slots = 256;
  std::vector<Die> classes;
  for (Address slot = 0; slot < max_slots; ++slot) {
    const auto word = constant_word(module, vtable + 8 * slot);
    if (!word || (*word == 0 && slot >= 2) || *word == constant_word(module, vtable - 8)) break;
    const Die function = dwarf.function_at(*word - module.bias);
    Die owner = function ? dwarf.scope_of(function) : Die{};
    if (const Die defined = owner.reference(DW_AT_signature)) owner = defined;
    if (owner.is_class() && !owner.is_declaration()) classes.push_back(owner);
  }
  return classes;
}

bool derives_from(const Die& derived, const Die& base) {
  return std::ranges::any_of(derived.members(), [&](const Die& member) {
    return member.tag() == DW_TAG_inheritance &&
           (member.type().name() == base.name() || derives_from(member.type(), base));
  });
}

Die most_derived_of(const std::vector<Die>& classes) {
  Die best;
  for (const Die& candidate : classes) {
    if (!best || derives_from(candidate, best)) best = candidate;
  }
  return best;
}

}  // namespace

// A virtual function may be inherited, or merged with an identical one of another class, so the
// name from RTTI decides where it can. It cannot where it has a lambda in it, and may be compiled
// out.
Die find_class_of_vtable(const Module& module, DwarfIndex& dwarf, Address vtable) {
  const auto type_info = constant_word(module, vtable - 8);
  if (vtable % 8 != 0 || !type_info || constant_word(module, vtable - 16) != 0U) return {};
  if (*type_info == 0) return most_derived_of(classes_in(module, dwarf, vtable));
  const std::string name = name_in(module, *type_info);
  if (name.empty()) return {};

  const std::vector<Die> classes = classes_in(module, dwarf, vtable);
  const std::string key = name_key(name);
  Die namesake;
  for (const Die& candidate : classes) {
    if (stem_of(candidate.name()) != stem_of(name)) continue;
    if (name_key(dwarf.name_of(candidate).qualified()) == key) return candidate;
    if (!namesake) namesake = candidate;
  }
  if (!classes.empty()) {
    const Die nearby = namesake ? namesake : classes.front();
    if (const Die found = dwarf.find_class(name, nearby.unit())) return found;
  }
  return namesake ? namesake : dwarf.find_class(name);
}

void find_managed_type(DwarfIndex& dwarf, TypeReader& types, const Die& function, Code& code) {
  if (function.name() != "_S_manage" && function.name() != "_M_manager") return;
  Die manager = dwarf.scope_of(function);
  if (const Die defined = manager.reference(DW_AT_signature)) manager = defined;
  if (stem_of(manager.name()) == "_Function_handler" && !manager.members().empty()) {
    manager = manager.members().front().type();
  }
  const std::string_view stem = stem_of(manager.name());
  std::optional<bool> in_place;
  if (stem == "_Manager_internal" || stem == "_Manager_external") {
    in_place = stem == "_Manager_internal";
  }
  for (const Die& child : manager.children()) {
    const auto flag = child.number(DW_AT_const_value);
    if (flag && child.name() == "__stored_locally") in_place = *flag != 0;
  }
  if (!in_place) return;
  code.managed = types.read_complete(manager.template_argument(0));
  code.in_place = *in_place;
}

}  // namespace perdure::detail::debug
