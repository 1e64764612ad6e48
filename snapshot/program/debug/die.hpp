#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail::debug {

/// One entry of the DWARF tree, or none, which has no tag, attributes or children. Attributes are
/// also looked up in the entry's abstract origin and declaration.
class Die {
 public:
  Die() = default;
  explicit Die(const Dwarf_Die& die) : die_(die) {}

  explicit operator bool() const { return die_.addr != nullptr; }
  /// Within a unit, ids rise in the order of the tree.
  [[nodiscard]] Address id() const { return address_of(die_.addr); }
  [[nodiscard]] Dwarf_Die* raw() const { return &die_; }

  [[nodiscard]] int tag() const;
  [[nodiscard]] bool is_class() const;
  [[nodiscard]] bool is_declaration() const;
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::vector<Die> children() const;
  [[nodiscard]] Die unit() const;

  [[nodiscard]] std::optional<Dwarf_Attribute> attribute(unsigned code) const;
  /// A constant, sign-extended if it is stored as signed.
  [[nodiscard]] std::optional<std::uint64_t> number(unsigned code) const;
  [[nodiscard]] Die reference(unsigned code) const;
  /// The path that `DW_AT_decl_file` or `DW_AT_call_file` stands for.
  [[nodiscard]] std::string_view file(unsigned code) const;

  /// The entry's type without typedefs and qualifiers. None means `void`.
  [[nodiscard]] Die type() const;
  /// The declaration that this entry defines or is an instance of, or else the entry itself.
  [[nodiscard]] Die origin() const;
  /// A class template's type argument, counted among the type arguments only.
  [[nodiscard]] Die template_argument(std::size_t index) const;
  /// The non-static data members and the bases of a class.
  [[nodiscard]] std::vector<Die> members() const;

  /// The link-time addresses of the entry's code.
  [[nodiscard]] std::vector<Range> ranges() const;

 private:
  // libdw caches each entry's abbreviation in it.
  mutable Dwarf_Die die_{};
};

}  // namespace perdure::detail::debug
