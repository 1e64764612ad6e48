#pragma once

#include <dwarf.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "snapshot/program/debug/die.hpp"
#include "snapshot/program/debug/names.hpp"

// Finding one's way in the layers of bases and members that a library class is made of.

namespace perdure::detail::debug {

/// A subobject of a class. One without a type was not found.
struct Part {
  Die type;
  std::uint64_t offset = 0;
  std::string_view name;

  explicit operator bool() const { return static_cast<bool>(type); }

  [[nodiscard]] std::vector<Part> parts() const {
    std::vector<Part> found;
    for (const Die& member : type.members()) {
      if (const auto at = member.number(DW_AT_data_member_location);
          at || !member.attribute(DW_AT_virtuality)) {
        found.push_back({member.type(), offset + at.value_or(0), member.name()});
      }
    }
    return found;
  }

  /// The least deeply nested member of this name, so never one inside the user's own element.
  [[nodiscard]] Part find(std::string_view wanted) const {
    for (std::deque<Part> queue{*this}; !queue.empty(); queue.pop_front()) {
      for (const Part& part : queue.front().parts()) {
        if (part.name == wanted) return part;
        if (part.type.is_class()) queue.push_back(part);
      }
    }
    return {};
  }

  /// What it points to, if it is a plain pointer.
  [[nodiscard]] Die pointee() const {
    return type.tag() == DW_TAG_pointer_type ? type.type() : Die{};
  }
};

/// Exact above 8, which is all that the layout of a node depends on.
inline std::uint64_t alignment_of(const Die& type) {
  if (const auto stated = type.number(DW_AT_alignment)) return *stated;
  const std::uint64_t size = type.number(DW_AT_byte_size).value_or(8);
  if (type.tag() == DW_TAG_array_type) {
    return type.attribute(DW_AT_GNU_vector) ? 16 : alignment_of(type.type());
  }
  if (!type.is_class()) {
    return type.number(DW_AT_encoding) == DW_ATE_complex_float ? size / 2 : size;
  }
  std::uint64_t alignment = 1;
  if (size % 16 != 0) return alignment;
  for (const Die& member : type.members()) {
    alignment = std::max(
        {alignment, member.number(DW_AT_alignment).value_or(1), alignment_of(member.type())});
  }
  return alignment;
}

/// A tuple derives from one `_Head_base` for each element, through a chain of `_Tuple_impl`s.
inline std::vector<Part> tuple_elements(Part tuple) {
  std::vector<Part> elements;
  while (tuple) {
    const std::vector<Part> bases = std::exchange(tuple, {}).parts();
    for (const Part& base : bases) {
      if (stem_of(base.type.name()) == "_Tuple_impl") tuple = base;
      if (stem_of(base.type.name()) == "_Head_base") elements.push_back(base.find("_M_head_impl"));
    }
  }
  return elements;
}

}  // namespace perdure::detail::debug
