#include "snapshot/program/debug/die.hpp"

#include <dwarf.h>

namespace perdure::detail::debug {
namespace {

/// Real chains of typedefs or origins are a few links long. Only damaged ones are circular.
constexpr int max_links = 256;

bool is_alias(int tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

std::string_view view_of(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

int Die::tag() const { return *this ? dwarf_tag(&die_) : 0; }

bool Die::is_class() const {
  const int kind = tag();
  return kind == DW_TAG_class_type || kind == DW_TAG_structure_type || kind == DW_TAG_union_type;
}

bool Die::is_declaration() const { return *this && dwarf_hasattr(&die_, DW_AT_declaration) != 0; }

std::string_view Die::name() const { return view_of(*this ? dwarf_diename(&die_) : nullptr); }

std::vector<Die> Die::children() const {
  std::vector<Die> found;
  Dwarf_Die child;
  if (!*this || dwarf_child(&die_, &child) != 0) return found;
  do {
    found.emplace_back(child);
  } while (dwarf_siblingof(&child, &child) == 0);
  return found;
}

Die Die::unit() const {
  Dwarf_Die root;
  return *this && dwarf_diecu(&die_, &root, nullptr, nullptr) != nullptr ? Die{root} : Die{};
}

std::optional<Dwarf_Attribute> Die::attribute(unsigned code) const {
  Dwarf_Attribute found;
  if (!*this || dwarf_attr_integrate(&die_, code, &found) == nullptr) return std::nullopt;
  return found;
}

std::optional<std::uint64_t> Die::number(unsigned code) const {
  auto found = attribute(code);
  if (!found) return std::nullopt;
  if (Dwarf_Sword value = 0;
      found->form == DW_FORM_sdata || found->form == DW_FORM_implicit_const) {
    if (dwarf_formsdata(&*found, &value) == 0) return static_cast<std::uint64_t>(value);
  }
  if (Dwarf_Word value = 0; dwarf_formudata(&*found, &value) == 0) return value;
  return std::nullopt;
}

Die Die::reference(unsigned code) const {
  auto found = attribute(code);
  Dwarf_Die target;
  return found && dwarf_formref_die(&*found, &target) != nullptr ? Die{target} : Die{};
}

std::string_view Die::file(unsigned code) const {
  const auto found = attribute(code);
  const auto index = number(code);
  Dwarf_Die root;
  Dwarf_Files* files = nullptr;
  if (!found || !index ||
      dwarf_cu_die(found->cu, &root, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ==
          nullptr ||
      dwarf_getsrcfiles(&root, &files, nullptr) != 0) {
    return {};
  }
  return view_of(dwarf_filesrc(files, *index, nullptr, nullptr));
}

Die Die::type() const {
  Die found = reference(DW_AT_type);
  for (int link = 0; link < max_links; ++link) {
    const Die next = found.reference(is_alias(found.tag()) ? DW_AT_type : DW_AT_signature);
    if (!next && !is_alias(found.tag())) return found;
    found = next;
  }
  return {};
}

Die Die::origin() const {
  Die found = *this;
  for (int link = 0; link < max_links; ++link) {
    Die next = found.reference(DW_AT_abstract_origin);
    if (!next) next = found.reference(DW_AT_specification);
    if (!next) break;
    found = next;
  }
  return found;
}

Die Die::template_argument(std::size_t index) const {
  for (const Die& child : children()) {
    if (child.tag() == DW_TAG_template_type_parameter && index-- == 0) return child.type();
  }
  return {};
}

std::vector<Die> Die::members() const {
  std::vector<Die> found = children();
  std::erase_if(found, [](const Die& child) {
    return child.tag() != DW_TAG_inheritance &&
           (child.tag() != DW_TAG_member || child.is_declaration());
  });
  return found;
}

std::vector<Range> Die::ranges() const {
  std::vector<Range> found;
  Dwarf_Addr base = 0;
  Range range;
  for (std::ptrdiff_t at = 0;
       *this && (at = dwarf_ranges(&die_, at, &base, &range.begin, &range.end)) > 0;) {
    // Linkers move the code that they discard to address 0 or 1.
    if (range.begin > 1 && range.begin < range.end) found.push_back(range);
  }
  return found;
}

}  // namespace perdure::detail::debug
